#include "record/workload.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/memory.h"

enum { STATUS_NOT_RUN = 127, STATUS_SIGNALLED = 128 };

struct workload {
    const char *name;
    char *program;
    pid_t pid;
    int pidfd;
    int channel; /* carries the word to start, and brings back the errno of a failed exec */
    bool reaped;
    int status;
    struct rusage usage;
};

/* 0, or the errno that exec would give. */
static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return errno;
    return S_ISREG(status.st_mode) && !faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) ? 0 : EACCES;
}

static int search_path(const char *name, char **found)
{
    const char *path = getenv("PATH");
    precip_autofree char *folders = precip_strdup(path ? path : "/bin:/usr/bin");
    int verdict = ENOENT;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        precip_autofree char *candidate = precip_format("%s/%s", *folder ? folder : ".", name);
        int code = check_program(candidate);
        if (!code) {
            *found = precip_move(&candidate);
            return 0;
        }
        if (code == EACCES && !access(candidate, F_OK))
            verdict = EACCES;
    }
    return verdict;
}

static struct precip_error *find_program(const char *name, char **found)
{
    bool searched = !strchr(name, '/');
    int code = !*name ? ENOENT : searched ? search_path(name, found) : check_program(name);
    *found = *found ?: precip_strdup(name);
    if (!code)
        return NULL;
    if (code == ENOENT && searched && !check_program(name))
        return precip_error_new(code, "cannot run '%s': command not found; did you mean ./%s?", name, name);
    if (code == ENOENT && searched)
        return precip_error_new(code, "cannot run '%s': command not found", name);
    return precip_error_new(code, "cannot run '%s': %s", name, strerror(code));
}

static _Noreturn void run_child(const char *program, char *const *argv, const struct inheritance *inheritance,
                                bool stdout_taken, int channel)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, sizeof(go))) != sizeof(go))
        _exit(STATUS_NOT_RUN);
    if (stdout_taken)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    setrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    execvp(program, argv); /* no second search, but a script without #! still goes to the shell */
    int code = errno;
    send(channel, &code, sizeof(code), MSG_NOSIGNAL);
    _exit(STATUS_NOT_RUN);
}

struct precip_error *workload_new(char *const *argv, const struct inheritance *inheritance, bool stdout_taken,
                                  struct workload **workload)
{
    precip_autofree char *program = NULL;
    PRECIP_TRY(find_program(argv[0], &program));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return precip_error_errno("cannot start '%s'", argv[0]);
    precip_autoclose int ours = ends[0];
    precip_autoclose int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return precip_error_errno("cannot start '%s'", argv[0]);
    if (!pid) {
        close(ours);
        run_child(program, argv, inheritance, stdout_taken, theirs);
    }
    precip_auto(workload) *made = precip_new(struct workload);
    *made = (struct workload){
        .name = argv[0], .program = precip_move(&program), .pid = pid, .channel = precip_move_fd(&ours)};
    made->pidfd = syscall(SYS_pidfd_open, pid, 0);
    if (made->pidfd < 0)
        return precip_error_errno("cannot watch '%s'", argv[0]);
    *workload = precip_move(&made);
    return NULL;
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    workload_signal(workload, SIGKILL);
    workload_wait(workload);
    precip_cleanup_fd(&workload->channel);
    precip_cleanup_fd(&workload->pidfd);
    free(workload->program);
    free(workload);
}

pid_t workload_pid(const struct workload *workload)
{
    return workload->pid;
}

const char *workload_program(const struct workload *workload)
{
    return workload->program;
}

int workload_fd(const struct workload *workload)
{
    return workload->pidfd;
}

struct precip_error *workload_start(struct workload *workload)
{
    int code;
    if (send(workload->channel, "", 1, MSG_NOSIGNAL) != 1)
        return precip_error_errno("cannot start '%s'", workload->name);
    if (TEMP_FAILURE_RETRY(read(workload->channel, &code, sizeof(code))) != sizeof(code))
        return NULL;
    /* The program was there a moment ago, so what is missing is what it names: its #! line or its loader. */
    return precip_error_new(code, "cannot run '%s': %s", workload->name,
                            code == ENOENT ? "its interpreter was not found" : strerror(code));
}

void workload_signal(const struct workload *workload, int signal)
{
    if (!workload->reaped)
        kill(workload->pid, signal);
}

int workload_wait(struct workload *workload)
{
    if (workload->reaped)
        return workload->status;
    /* Waiting on a child that has not ended would take the stops that are meant for the tracer. */
    if (workload->pidfd >= 0)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = workload->pidfd, .events = POLLIN}, 1, -1));
    int status = 0;
    TEMP_FAILURE_RETRY(wait4(workload->pid, &status, 0, &workload->usage));
    workload->reaped = true;
    return workload->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

const struct rusage *workload_usage(const struct workload *workload)
{
    return &workload->usage;
}
