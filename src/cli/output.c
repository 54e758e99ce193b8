#include "cli/output.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/clock.h"

enum { DEFAULT_COLUMNS = 80, BAR_CELLS = 30 };

/* The process has one terminal. */
static FILE *pager;
static volatile sig_atomic_t pager_fd;
static uint64_t job_start_ns, bar_drawn_ns;

static void clear_bar(void)
{
    if (bar_drawn_ns)
        fputs("\r\033[K", stderr);
    bar_drawn_ns = 0;
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    precip_autofree char *message = precip_vformat(format, args);
    va_end(args);
    precip_autofree char *safe = text_safe(message);
    clear_bar();
    fprintf(stderr, "precip: %s\n", safe);
}

_Noreturn void precip_out_of_memory(void)
{
    fputs("precip: out of memory; free some, or read less at once with --time or without stacks\n", stderr);
    exit(EXIT_FAILURE);
}

static void say_notice(__attribute__((unused)) void *context, const char *line)
{
    say("%s", line);
}

struct precip_notices stderr_notices(void)
{
    return (struct precip_notices){.say = say_notice};
}

static bool is_capable_terminal(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && term && *term && strcmp(term, "dumb") != 0;
}

bool output_is_interactive(void)
{
    return isatty(STDIN_FILENO) && is_capable_terminal(stdout);
}

struct screen output_screen(FILE *stream)
{
    struct winsize size = {0};
    const char *no_colour = getenv("NO_COLOR");
    if (!is_capable_terminal(stream))
        return (struct screen){.out = stream};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    return (struct screen){stream, !no_colour || !*no_colour, size.ws_col ? size.ws_col : DEFAULT_COLUMNS};
}

/* The pager gets Ctrl-C too, and stays. Ending before it would leave it fighting the shell for the terminal. */
static void end_after_pager(int number)
{
    close(pager_fd);
    wait(NULL);
    signal(number, SIG_DFL);
    raise(number);
}

struct screen output_paged(void)
{
    struct screen screen = output_screen(stdout);
    const char *command = getenv("PAGER") ?: "if command -v less >/dev/null; then exec less; else exec cat; fi";
    if (screen.width && *command && !pager) {
        /* Leave at once when the text fits, keep colours, and scroll wide lines sideways. */
        setenv("LESS", "FRSX", false);
        fflush(stdout);
        if ((pager = popen(command, "we"))) {
            pager_fd = fileno(pager);
            signal(SIGINT, end_after_pager);
        }
    }
    screen.out = pager ?: stdout;
    return screen;
}

struct screen output_paged_in(enum colour_choice colour)
{
    struct screen screen = output_paged();
    if (colour != COLOUR_AUTO)
        screen.colour = colour == COLOUR_ALWAYS;
    return screen;
}

bool output_has_reader(void)
{
    if (!fflush(stdout) || errno != EPIPE)
        return true;
    __fpurge(stdout);
    clearerr(stdout);
    return false;
}

struct precip_error *output_finish(void)
{
    clear_bar();
    if (pager)
        pclose(precip_move(&pager));
    if (fflush(stdout) || ferror(stdout))
        return precip_error_errno("cannot write the output");
    return NULL;
}

static void draw_bar(double part)
{
    fputs("\r", stderr);
    for (int cell = 0; cell < BAR_CELLS; cell++)
        fputs(cell < part * BAR_CELLS ? "█" : "░", stderr);
    fprintf(stderr, " %3.0f%%", 100 * part);
}

void output_progress(__attribute__((unused)) void *unused, uint64_t done, uint64_t total)
{
    uint64_t now_ns = precip_now_ns();
    if (done >= total) {
        clear_bar();
        return;
    }
    job_start_ns = job_start_ns ?: now_ns;
    if (pager || now_ns - job_start_ns < PRECIP_NS_PER_S || now_ns - bar_drawn_ns < 100 * PRECIP_NS_PER_MS ||
        !is_capable_terminal(stderr))
        return;
    bar_drawn_ns = now_ns;
    draw_bar((double)done / (double)total);
}
