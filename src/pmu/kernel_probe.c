/*
 * A probe defined in tracefs outlives its process, and no handler runs on SIGKILL. So each probe has a sweeper: a child
 * that waits for this process to free the probe or to end, and then removes it.
 */
#include "pmu/kernel.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    LONGEST_EVENT_NAME = 48,
    /* A probe cannot be removed until the kernel has released the events of a process that died. */
    SWEEP_PAUSE_MS = 10,
    SWEEP_ATTEMPTS = 1000,
};

struct precip_probe {
    char tracepoint[LONGEST_EVENT_NAME + 32];
    pid_t sweeper;
    int lifeline;
};

static void name_probe(struct precip_probe *probe, const char *symbol)
{
    /* Process ids repeat across containers, which share the kernel's probes. */
    uint32_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
        unique = precip_now_ns();
    snprintf(probe->tracepoint, sizeof(probe->tracepoint), "precip_%08x/%s%.*s", unique,
             isalpha((unsigned char)*symbol) ? "" : "_", LONGEST_EVENT_NAME, symbol);
    for (char *at = strchr(probe->tracepoint, '/') + 1; *at; at++)
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
}

static void close_between(int first, int last)
{
    struct rlimit limit;
    if (first > last || !syscall(SYS_close_range, first, last, 0) || getrlimit(RLIMIT_NOFILE, &limit))
        return;
    for (int fd = first; fd <= last && (rlim_t)fd < limit.rlim_cur; fd++)
        close(fd);
}

/* The child of a threaded process may only make system calls. */
static void sweep(int definitions, int lifeline, const char *removal)
{
    setsid();
    close_between(0, MIN(definitions, lifeline) - 1);
    close_between(MIN(definitions, lifeline) + 1, MAX(definitions, lifeline) - 1);
    close_between(MAX(definitions, lifeline) + 1, INT_MAX);
    char nothing;
    syscall(SYS_read, lifeline, &nothing, 1);
    for (int attempt = 0; attempt < SWEEP_ATTEMPTS; attempt++) {
        if (syscall(SYS_write, definitions, removal, strlen(removal)) >= 0 || errno != EBUSY)
            break;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SWEEP_PAUSE_MS * PRECIP_NS_PER_MS}, NULL);
    }
    syscall(SYS_exit, 0);
}

static bool start_sweeper(struct precip_probe *probe, int definitions)
{
    char removal[sizeof(probe->tracepoint) + 8];
    int ends[2];
    sigset_t all, before;
    snprintf(removal, sizeof(removal), "-:%s\n", probe->tracepoint);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* A child without an exit signal stays out of the program's SIGCHLD handler and its calls to wait(). */
    probe->sweeper = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (!probe->sweeper)
        sweep(definitions, ends[1], removal);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    probe->lifeline = ends[0];
    return probe->sweeper > 0;
}

static struct precip_error *write_definition(int definitions, const struct precip_probe *probe,
                                             const struct precip_probe_site *site)
{
    char kind = site->on_return ? 'r' : 'p';
    if (!site->file)
        return dprintf(definitions, "%c:%s %s\n", kind, probe->tracepoint, site->symbol) >= 0
                   ? NULL
                   : precip_error_errno("the kernel cannot probe %s, which must be in /proc/kallsyms", site->symbol);
    /* A definition cannot hold a path with spaces, but it can name a descriptor. */
    precip_autoclose int file = precip_open_regular(site->file);
    if (file < 0 ||
        dprintf(definitions, "%c:%s /proc/self/fd/%d:0x%" PRIx64 "\n", kind, probe->tracepoint, file, site->offset) < 0)
        return precip_error_errno("cannot probe %s at offset %#" PRIx64, site->file, site->offset);
    return NULL;
}

PRECIP_DEFINE_AUTO(precip_probe)

struct precip_error *precip_probe_define(const char *tracefs, const struct precip_probe_site *site,
                                         struct precip_probe **probe)
{
    const char *kind = site->file ? "uprobe" : "kprobe";
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s_events", tracefs, kind);
    precip_autoclose int definitions = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions < 0 && errno == ENOENT)
        return precip_error_new(ENOENT, "this kernel was built without %ss", kind);
    if (definitions < 0)
        return precip_error_errno("only root may define a %s", kind);
    precip_auto(precip_probe) *made = malloc(sizeof(*made));
    if (!made)
        return precip_error_nomem();
    *made = (struct precip_probe){.lifeline = -1};
    name_probe(made, site->symbol);
    if (!start_sweeper(made, definitions))
        return precip_error_errno("cannot start the process that removes the %s afterwards", kind);
    PRECIP_TRY(write_definition(definitions, made, site));
    *probe = precip_move(&made);
    return NULL;
}

const char *precip_probe_tracepoint(const struct precip_probe *probe)
{
    return probe->tracepoint;
}

void precip_probe_free(struct precip_probe *probe)
{
    if (!probe)
        return;
    /* Unlike close(), this reaches the sweeper while a forked child still holds the socket. */
    shutdown(probe->lifeline, SHUT_RDWR);
    precip_cleanup_fd(&probe->lifeline);
    if (probe->sweeper > 0)
        TEMP_FAILURE_RETRY(waitpid(probe->sweeper, NULL, __WCLONE));
    free(probe);
}
