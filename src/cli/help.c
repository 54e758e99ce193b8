#include "cli/help.h"

enum { HELP_WIDTH = 100, OPTION_COLUMN = 30 };

const struct command precip_overview = {
    .summary = "a Linux profiler that blames the right instruction",
    .operands = "COMMAND [OPTIONS]",
    .description = "precip takes perf's commands and reads and writes perf's files. A sample usually lands after the "
                   "slow instruction; precip works back to the cause, on any machine.\n\n"
                   "'precip COMMAND --help' describes a command, and 'precip --version' prints the version.",
    .examples = "precip run -- ./program  # profile it and print the answer\n"
                "precip record -g -- ./program  # record with whole stacks\n"
                "precip report  # browse the recording\n"
                "precip doctor  # what this machine can measure",
};

char *option_synopsis(const struct cli_option *option)
{
    char letter[] = {'-', option->letter, '\0'};
    bool has_value = option_takes_value(option), optional = has_value && option->implied;
    const char *dashes = !option->name ? "" : option->kind == OPTION_SWITCH ? "--[no-]" : "--";
    const char *before_value = !has_value ? "" : !optional ? " " : option->name ? "[=" : "[";
    return precip_format("%s%s%s%s%s%s%s", option->letter ? letter : "", option->letter && option->name ? ", " : "",
                         dashes, option->name ?: "", before_value, has_value ? option->value : "", optional ? "]" : "");
}

static size_t width_of(const struct screen *screen)
{
    return screen->width ? MIN(screen->width, HELP_WIDTH) : HELP_WIDTH;
}

static void print_entry(const struct screen *screen, const char *term, int column, const char *meaning)
{
    precip_autofree char *lead = precip_format("%*s", column, "");
    if (fprintf(screen->out, "  %-*s ", column - 3, term) > column)
        fprintf(screen->out, "\n%s", lead);
    text_wrap(screen->out, meaning, width_of(screen), lead);
}

static void print_options(const struct screen *screen, const struct command *command)
{
    precip_scoped(precip_vec_fini) option_list options = command_options(command);
    if (options.len)
        screen_printf(screen, STYLE_HEADING, "\nOptions:\n");
    precip_vec_each (option, &options) {
        precip_autofree char *synopsis = option_synopsis(option);
        precip_autofree char *aligned = precip_format("%s%s", option->letter ? "" : "    ", synopsis);
        print_entry(screen, aligned, OPTION_COLUMN, option->help);
    }
}

static void print_commands(const struct screen *screen)
{
    screen_printf(screen, STYLE_HEADING, "\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        print_entry(screen, (*command)->name, strlen("  annotate   "), (*command)->summary);
}

static void print_examples(const struct screen *screen, const char *examples)
{
    precip_autofree char *lines = precip_strdup(examples);
    screen_printf(screen, STYLE_HEADING, "\nExamples:\n");
    for (char *state, *line = strtok_r(lines, "\n", &state); line; line = strtok_r(NULL, "\n", &state)) {
        const char *comment = strstr(line, "  #") ?: "";
        fprintf(screen->out, "  %.*s", (int)(strlen(line) - strlen(comment)), line);
        screen_printf(screen, STYLE_DIM, "%s", comment);
        fputc('\n', screen->out);
    }
}

void help_print(const struct screen *screen, const struct command *command)
{
    screen_printf(screen, STYLE_HEADING, "Usage:");
    fputs(" precip", screen->out);
    if (command->name)
        fprintf(screen->out, " %s [OPTIONS]", command->name);
    fprintf(screen->out, "%s%s\n", command->operands ? " " : "", command->operands ?: "");

    precip_autofree char *paragraphs = precip_strdup(command->description);
    for (char *state, *text = strtok_r(paragraphs, "\n", &state); text; text = strtok_r(NULL, "\n", &state)) {
        fputc('\n', screen->out);
        text_wrap(screen->out, text, width_of(screen), "");
    }
    if (!command->name)
        print_commands(screen);
    print_options(screen, command);
    print_examples(screen, command->examples);
}
