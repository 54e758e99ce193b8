#include "cli/help.h"
#include "cli/output.h"

enum { NO_SHELL = -1 };

struct settings {
    bool man;
    int shell;
};

static struct precip_error *run(void *given, char **operands, __attribute__((unused)) int *status)
{
    const struct settings *settings = given;
    const struct command *command = &precip_overview;
    if (operands[0])
        PRECIP_TRY(command_find(operands[0], &command));
    if (settings->shell != NO_SHELL) {
        completion_print(stdout, settings->shell);
    } else if (settings->man) {
        man_page_print(stdout, command);
    } else {
        struct screen screen = output_paged();
        help_print(&screen, command);
    }
    return NULL;
}

static const struct cli_option options[] = {
    {"man", 0, OPTION_FLAG, offsetof(struct settings, man), .help = "print the man page's source"},
    {"completion", 0, OPTION_CHOICE, offsetof(struct settings, shell), "bash|zsh|fish",
     .help = "print that shell's completions"},
    {0},
};

const struct command command_help = {
    .name = "help",
    .summary = "describe a command, or print man pages and shell completions",
    .operands = "[COMMAND]",
    .description = "Describes a command, or lists them all.",
    .examples = "precip help report  # the same as precip report --help\n"
                "source <(precip help --completion bash)  # completions without installing",
    .groups = (const struct option_group[]){{options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.shell = NO_SHELL},
    .run = run,
};
