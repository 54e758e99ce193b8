#include "view/tui/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <termios.h>

#include "base/file.h"

enum { ESCAPE_DELAY_MS = 25, STANDARD_STREAMS = 3, BAR_PAIR = STYLE_COUNT };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2,
                                    SIGXCPU, SIGXFSZ, SIGABRT, SIGSEGV, SIGBUS,  SIGILL,  SIGFPE};

static const struct {
    int input, curses;
    const char *name;
} special_keys[] = {
    {INPUT_UP, KEY_UP, "↑"},
    {INPUT_DOWN, KEY_DOWN, "↓"},
    {INPUT_LEFT, KEY_LEFT, "←"},
    {INPUT_RIGHT, KEY_RIGHT, "→"},
    {INPUT_PAGE_UP, KEY_PPAGE, "PgUp"},
    {INPUT_PAGE_DOWN, KEY_NPAGE, "PgDn"},
    {INPUT_HOME, KEY_HOME, "Home"},
    {INPUT_END, KEY_END, "End"},
    {INPUT_TAB, '\t', "Tab"},
    {INPUT_BACK_TAB, KEY_BTAB, "Shift-Tab"},
    {INPUT_F1, KEY_F(1), "F1"},
    {INPUT_ENTER, KEY_ENTER, "Enter"},
    {INPUT_ESCAPE, INPUT_ESCAPE, "Esc"},
    {INPUT_BACKSPACE, KEY_BACKSPACE, "Backspace"},
    {INPUT_BACKSPACE, '\b', "Backspace"},
    {INPUT_RESIZE, KEY_RESIZE, ""},
    {' ', ' ', "Space"},
};

/* A process has one terminal, and a signal handler must reach it. */
static struct {
    SCREEN *screen;
    FILE *in, *out, *held;
    int streams[STANDARD_STREAMS]; /* the real ones; -1 for one that is left alone */
    pid_t owner;
    struct termios modes;
    char *leave; /* the sequences that end full-screen mode */
    bool colour;
} terminal;

/* Safe in a signal handler. */
static void release_streams(void)
{
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        if (terminal.streams[fd] >= 0) {
            dup2(terminal.streams[fd], fd);
            close(precip_move_fd(&terminal.streams[fd]));
        }
    }
    char buffer[BUFSIZ];
    ssize_t size;
    for (off_t at = 0; (size = pread(fileno(terminal.held), buffer, sizeof(buffer), at)) > 0; at += size)
        precip_write_all(STDOUT_FILENO, buffer, size);
}

static void restore_and_die(int number)
{
    if (terminal.screen && terminal.owner == getpid()) {
        precip_write_all(fileno(terminal.out), terminal.leave, strlen(terminal.leave));
        tcsetattr(fileno(terminal.in), TCSAFLUSH, &terminal.modes);
        release_streams();
    }
    raise(number);
}

/* A signal that something else handles ends in terminal_close(). Suspension and resizing are left to ncurses. */
static void guard_against_signals(void)
{
    for (size_t i = 0; i < PRECIP_COUNT(fatal_signals); i++) {
        struct sigaction old, guard = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
        if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &guard, NULL);
    }
}

static void hold_streams(void)
{
    fflush(NULL);
    precip_autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        terminal.streams[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_STREAMS) : -1;
        if (terminal.streams[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing : fileno(terminal.held), fd);
    }
}

static void set_up_colours(void)
{
    static const short inks[STYLE_COUNT] = {
        [STYLE_PLAIN] = -1,          [STYLE_HEADING] = -1,      [STYLE_DIM] = -1,
        [STYLE_WARM] = COLOR_YELLOW, [STYLE_HOT] = COLOR_RED,   [STYLE_GOOD] = COLOR_GREEN,
        [STYLE_SOURCE] = COLOR_CYAN, [STYLE_JUMP] = COLOR_BLUE, [STYLE_FIELD] = COLOR_MAGENTA,
    };
    const char *refused = getenv("NO_COLOR");
    terminal.colour = !(refused && *refused) && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (!terminal.colour)
        return;
    for (int style = 1; style < STYLE_COUNT; style++)
        init_pair(style, inks[style], -1);
    init_pair(BAR_PAIR, COLOR_WHITE, COLOR_BLUE);
}

static const char *capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return sequence && sequence != (char *)-1 ? sequence : "";
}

static void close_files(void)
{
    precip_cleanup_file(&terminal.in);
    precip_cleanup_file(&terminal.out);
    precip_cleanup_file(&terminal.held);
    free(terminal.leave);
    memset(&terminal, 0, sizeof(terminal));
}

static struct precip_error *start_curses(void)
{
    terminal.in = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STANDARD_STREAMS), "r");
    terminal.out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STANDARD_STREAMS), "w");
    if (!terminal.in || !terminal.out || !isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes))
        return precip_error_new(ENOTTY, "the terminal UI needs a terminal on stdin and stdout; use --stdio");
    /* A file on disk keeps memory flat under a talkative command, but a container may have nowhere to put one. */
    terminal.held = tmpfile() ?: fdopen(memfd_create("held output", MFD_CLOEXEC), "a+");
    if (!terminal.held || fcntl(fileno(terminal.held), F_SETFD, FD_CLOEXEC))
        return precip_error_errno("cannot hold back output");
    guard_against_signals();
    terminal.screen = newterm(NULL, terminal.out, terminal.in);
    if (!terminal.screen)
        return precip_error_new(ENOTTY, "the terminal type '%s' is unknown; set TERM, or use --stdio",
                                getenv("TERM") ?: "");
    return NULL;
}

struct precip_error *terminal_open(void)
{
    struct precip_error *error = start_curses();
    if (error) {
        close_files();
        return error;
    }
    terminal.leave =
        precip_format("%s%s%s%s", capability("sgr0"), capability("rmkx"), capability("cnorm"), capability("rmcup"));
    hold_streams();
    terminal.owner = getpid();
    atexit(terminal_close);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    curs_set(0);
    set_up_colours();
    return NULL;
}

void terminal_close(void)
{
    if (!terminal.screen || terminal.owner != getpid())
        return;
    endwin();
    delscreen(precip_move(&terminal.screen));
    fflush(NULL);
    release_streams();
    close_files();
}

size_t terminal_rows(void)
{
    return MAX(LINES, 1);
}

size_t terminal_columns(void)
{
    return MAX(COLS, 1);
}

int terminal_read(int timeout_ms)
{
    int key = getch();
    if (key == ERR) {
        struct pollfd input = {.fd = fileno(terminal.in), .events = POLLIN};
        if (poll(&input, 1, timeout_ms) > 0 && (input.revents & (POLLHUP | POLLERR)))
            return INPUT_HANG_UP;
        key = getch();
    }
    for (size_t i = 0; i < PRECIP_COUNT(special_keys); i++)
        if (special_keys[i].curses == key)
            return special_keys[i].input;
    return key > 0 && key < KEY_CODE_YES ? key : INPUT_NONE;
}

char *terminal_input_name(int input)
{
    for (size_t i = 0; i < PRECIP_COUNT(special_keys); i++)
        if (special_keys[i].input == input)
            return precip_strdup(special_keys[i].name);
    return precip_format("%c", input);
}

void terminal_clear(void)
{
    erase();
}

static attr_t attributes_of(enum style style, enum look look)
{
    attr_t bold = style == STYLE_HEADING || style == STYLE_HOT ? A_BOLD : 0;
    if (look == LOOK_BAR && terminal.colour)
        return COLOR_PAIR(BAR_PAIR) | A_BOLD;
    if (look != LOOK_PLAIN)
        return A_REVERSE | bold;
    return (style == STYLE_DIM ? A_DIM : bold) | (terminal.colour ? COLOR_PAIR(style) : 0);
}

void terminal_draw(size_t row, size_t column, const struct line *line, enum look look)
{
    if (wmove(stdscr, (int)row, (int)column) == ERR)
        return;
    precip_vec_each (span, &line->spans) {
        attrset(attributes_of(span->style, look));
        addnstr(line->text.items + span->start, (int)span->length);
    }
}

void terminal_show(void)
{
    refresh();
}
