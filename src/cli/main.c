#include <locale.h>
#include <signal.h>
#include <sys/mman.h>

#include "cli/help.h"
#include "cli/output.h"
#include "cli/parse.h"

static struct precip_error *show_help(const struct command *command)
{
    struct screen screen = output_paged();
    help_print(&screen, command);
    return NULL;
}

static struct precip_error *dispatch(int argc, char **argv, int *status)
{
    if (!argc || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
        return show_help(&precip_overview);
    if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-v") || !strcmp(argv[0], "version")) {
        puts("precip version " PRECIP_VERSION);
        return NULL;
    }
    const struct command *command = NULL;
    PRECIP_TRY(command_find(argv[0], &command));
    precip_scoped(invocation_fini) struct invocation invocation = {0};
    PRECIP_TRY(invocation_parse(&invocation, command, argc, argv));
    return invocation.wants_help ? show_help(command) : command->run(invocation.settings, invocation.operands, status);
}

static void do_nothing(__attribute__((unused)) int signal)
{
}

/* A mapped file that someone truncates, as cp does with a program, reads as zeros: damage that every reader survives.
 */
static void fill_truncated_page(int number, siginfo_t *fault, __attribute__((unused)) void *context)
{
    size_t page = getpagesize();
    void *start = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page;
    if (fault->si_code != BUS_ADRERR ||
        mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

int main(int argc, char **argv)
{
    /* Names in recordings are UTF-8 whatever the user's locale, and so is the output. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A file past its size limit is an error to report. Unlike SIG_IGN, a handler is not passed on to the command. */
    signal(SIGXFSZ, do_nothing);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = fill_truncated_page, .sa_flags = SA_SIGINFO}, NULL);
    int status = EXIT_SUCCESS;
    precip_auto(precip_error) *error = dispatch(argc - 1, argv + 1, &status);
    precip_auto(precip_error) *output_error = output_finish();
    if (!error && !output_error)
        return status;
    say("%s", precip_error_message(error ?: output_error));
    return status ?: EXIT_FAILURE;
}
