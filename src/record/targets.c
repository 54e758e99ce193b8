#include "record/targets.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"

enum {
    TASK_CHECK_MS = 50,  /* between looks at attached tasks, which are not our children */
    OWN_SIGNAL_MS = 100, /* for a command to act on a signal that was sent to its whole group */
    SUSPEND_MS = 50,
    GRACE_MS = 2000, /* for a command to clean up after Ctrl-C */
};

/* 0 if the thread is gone. */
static pid_t process_of(pid_t tid)
{
    return precip_procfs_status(tid, "Tgid:", 10);
}

bool thread_is_alive(pid_t tid)
{
    struct precip_task_stat stat;
    return precip_procfs_stat(-1, tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

static struct precip_error *parse_ids(const char *text, const char *noun, precip_pid_list *ids)
{
    if (text && !precip_procfs_is_ours())
        return precip_error_new(ENOTSUP, "-p and -t need a /proc of this pid namespace; mount one");
    for (const char *at = text; at;) {
        char *end;
        long id = strtol(at, &end, 10);
        if (id <= 0 || id > INT_MAX || (*end && *end != ','))
            return precip_error_new(EINVAL, "'%s' is not a list of %s ids, such as 1234,1240", text, noun);
        if (!process_of(id))
            return precip_error_new(ESRCH, "there is no %s %ld", noun, id);
        precip_vec_push(ids, id);
        at = *end ? end + 1 : NULL;
    }
    return NULL;
}

static struct precip_error *choose_cpus(struct targets *targets, const char *text)
{
    if (!text)
        return precip_cpus_online(&targets->cpus);
    precip_scoped(precip_vec_fini) precip_cpu_list online = {0};
    PRECIP_TRY(precip_cpus_online(&online));
    PRECIP_TRY(precip_cpus_parse(text, &targets->cpus));
    size_t at = 0;
    precip_vec_each (cpu, &targets->cpus) {
        while (at < online.len && online.items[at] < *cpu)
            at++;
        if (at == online.len || online.items[at] != *cpu)
            return precip_error_new(ENODEV, "CPU %d is not online", *cpu);
    }
    targets->cpus_chosen = true;
    return targets->cpus.len ? NULL : precip_error_new(EINVAL, "the list of CPUs is empty");
}

/* Where both versions are mounted, the events follow version 1's perf_event hierarchy. */
static char *cgroup_root(void)
{
    precip_autofclose FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *root = NULL;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        if (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")) {
            free(root);
            return precip_strdup(mount->mnt_dir);
        }
        if (!root && !strcmp(mount->mnt_type, "cgroup2"))
            root = precip_strdup(mount->mnt_dir);
    }
    return root;
}

static struct precip_error *open_cgroups(struct targets *targets, const char *names)
{
    precip_autofree char *root = cgroup_root();
    if (!root)
        return precip_error_new(ENOENT, "cannot find cgroup '%s': no cgroup file system is mounted", names);
    targets->cgroup_names = precip_strdup(names);
    for (char *rest = targets->cgroup_names, *name; (name = strsep(&rest, ","));) {
        precip_autofree char *path = precip_format("%s/%s", root, name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0)
            return precip_error_errno("cannot open cgroup '%s' in %s", name, root);
        precip_vec_push(&targets->cgroups, (struct target_cgroup){name, fd});
    }
    return NULL;
}

static void add_thread(struct targets *targets, pid_t pid, pid_t tid, bool late)
{
    bool is_new;
    __auto_type entry = precip_map_put(&targets->threads, tid, &is_new);
    if (is_new)
        entry->thread = (struct target_thread){pid, tid, late};
}

static void add_threads_of_processes(struct targets *targets, bool late)
{
    precip_vec_each (pid, &targets->pids) {
        precip_scoped(precip_vec_fini) precip_pid_list tids = {0};
        pid_t process = process_of(*pid);
        precip_procfs_threads(process, &tids);
        precip_vec_each (tid, &tids)
            add_thread(targets, process, *tid, late);
    }
}

size_t targets_find_late_threads(struct targets *targets)
{
    size_t known = targets->threads.len;
    add_threads_of_processes(targets, true);
    return targets->threads.len - known;
}

void targets_find_threads_anew(struct targets *targets)
{
    precip_map_fini(&targets->threads);
    if (targets->kind == TARGET_COMMAND)
        add_thread(targets, workload_pid(targets->workload), workload_pid(targets->workload), false);
    add_threads_of_processes(targets, false);
    precip_vec_each (tid, &targets->tids) {
        pid_t process = process_of(*tid);
        if (process)
            add_thread(targets, process, *tid, false);
    }
}

static void watch_unless_ignored(sigset_t *watched, int signal)
{
    struct sigaction action;
    if (!sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN)
        sigaddset(watched, signal);
}

static struct precip_error *take_over_process(struct targets *targets)
{
    struct inheritance *before = &targets->inheritance;
    getrlimit(RLIMIT_NOFILE, &before->descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){before->descriptors.rlim_max, before->descriptors.rlim_max});
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before->on_child);

    sigset_t watched, held;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    watch_unless_ignored(&watched, SIGHUP);
    watch_unless_ignored(&watched, SIGTSTP);
    held = watched;
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &held, &before->signal_mask);
    targets->took_over = true;
    targets->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return targets->signal_fd < 0 ? precip_error_errno("cannot watch for signals") : NULL;
}

static void give_process_back(const struct inheritance *before)
{
    sigset_t held;
    sigprocmask(SIG_BLOCK, NULL, &held);
    for (int signal = 1; signal < NSIG; signal++) {
        if (sigismember(&before->signal_mask, signal) == 1)
            sigdelset(&held, signal);
    }
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &before->signal_mask, NULL);
    sigaction(SIGCHLD, &before->on_child, NULL);
    setrlimit(RLIMIT_NOFILE, &before->descriptors);
}

static struct precip_error *choose_kind(const struct target_options *options, bool has_command, enum target_kind *kind)
{
    bool tasks = options->pids || options->tids;
    if (tasks && (options->all_cpus || options->cgroups))
        return precip_error_new(EINVAL, "-p and -t cannot be combined with -a or -G");
    if (tasks)
        *kind = TARGET_TASKS;
    else if (options->all_cpus || options->cpus || options->cgroups)
        *kind = TARGET_CPUS;
    else if (has_command)
        *kind = TARGET_COMMAND;
    else
        return precip_error_new(EINVAL, "nothing to measure: give a command, -p PID, or -a for the whole system");
    return NULL;
}

struct precip_error *targets_open(const struct target_options *options, char *const *argv, struct targets **targets)
{
    bool has_command = argv && argv[0];
    precip_auto(targets) *made = precip_new(struct targets);
    made->signal_fd = -1;
    PRECIP_TRY(choose_kind(options, has_command, &made->kind));
    made->inherit = made->kind != TARGET_CPUS && !options->no_inherit;
    PRECIP_TRY(parse_ids(options->pids, "process", &made->pids));
    PRECIP_TRY(parse_ids(options->tids, "thread", &made->tids));
    PRECIP_TRY(choose_cpus(made, options->cpus));
    if (options->cgroups)
        PRECIP_TRY(open_cgroups(made, options->cgroups));
    PRECIP_TRY(take_over_process(made));
    if (has_command)
        PRECIP_TRY(workload_new(argv, &made->inheritance, options->stdout_taken, &made->workload));
    targets_find_threads_anew(made);
    *targets = precip_move(&made);
    return NULL;
}

void targets_free(struct targets *targets)
{
    if (!targets)
        return;
    workload_free(targets->workload);
    if (targets->took_over)
        give_process_back(&targets->inheritance);
    precip_cleanup_fd(&targets->signal_fd);
    precip_vec_each (cgroup, &targets->cgroups)
        close(cgroup->fd);
    precip_vec_fini(&targets->cgroups);
    precip_vec_fini(&targets->cpus);
    precip_vec_fini(&targets->pids);
    precip_vec_fini(&targets->tids);
    precip_map_fini(&targets->threads);
    free(targets->cgroup_names);
    free(targets);
}

struct precip_error *targets_start(struct targets *targets)
{
    return targets->workload ? workload_start(targets->workload) : NULL;
}

static bool any_runs(const precip_pid_list *ids, bool whole_process)
{
    precip_vec_each (id, ids) {
        if (thread_is_alive(*id) || (whole_process && precip_procfs_status(*id, "Threads:", 10) > 1))
            return true;
    }
    return false;
}

static bool tasks_have_ended(const struct targets *targets)
{
    return targets->kind == TARGET_TASKS && !any_runs(&targets->pids, true) && !any_runs(&targets->tids, false);
}

/* A traced command gets its own Ctrl-Z only through us, so it must have had it before we stop. */
static void suspend_after_command(void)
{
    sigset_t suspend;
    sigemptyset(&suspend);
    sigaddset(&suspend, SIGTSTP);
    poll(NULL, 0, SUSPEND_MS);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &suspend, NULL);
    sigprocmask(SIG_BLOCK, &suspend, NULL);
}

enum wakening { WOKEN_BY_NOTHING, WOKEN_BY_SIGNAL, WOKEN_BY_COMMAND, WOKEN_BY_OTHER };

static enum wakening sleep_once(struct targets *targets, int timeout_ms, int other_fd)
{
    struct pollfd fds[] = {
        {.fd = targets->signal_fd, .events = POLLIN},
        {.fd = targets->workload && !targets->command_ended ? workload_fd(targets->workload) : -1, .events = POLLIN},
        {.fd = other_fd, .events = POLLIN},
    };
    struct signalfd_siginfo signal;
    if (poll(fds, PRECIP_COUNT(fds), timeout_ms) <= 0)
        return WOKEN_BY_NOTHING;
    targets->command_ended |= fds[1].revents != 0;
    if (fds[0].revents && read(targets->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo == SIGTSTP) {
            suspend_after_command();
            return WOKEN_BY_NOTHING;
        }
        targets->signal = signal.ssi_signo;
        targets->signal_from_terminal = signal.ssi_code == SI_KERNEL && signal.ssi_signo == SIGINT;
        return WOKEN_BY_SIGNAL;
    }
    return fds[1].revents ? WOKEN_BY_COMMAND : WOKEN_BY_OTHER;
}

bool targets_wait(struct targets *targets, int timeout_ms, int other_fd)
{
    uint64_t deadline = precip_now_ns() + timeout_ms * PRECIP_NS_PER_MS;
    for (bool slept = false;; slept = true) {
        if (targets->signal || targets->command_ended || tasks_have_ended(targets))
            return true;
        uint64_t now = precip_now_ns();
        int left = timeout_ms < 0 ? INT_MAX : now < deadline ? (int)howmany(deadline - now, PRECIP_NS_PER_MS) : 0;
        if (slept && !left)
            return false;
        if (targets->kind == TARGET_TASKS)
            left = MIN(left, TASK_CHECK_MS);
        if (sleep_once(targets, left, other_fd) == WOKEN_BY_OTHER)
            return false;
    }
}

bool targets_wait_for_signal(struct targets *targets, int timeout_ms, int other_fd)
{
    if (!targets->signal)
        sleep_once(targets, timeout_ms, other_fd);
    return targets->signal;
}

/* Each step is cut short by the command's end, or by another signal from an impatient user. */
static void end_command(struct targets *targets)
{
    if (targets->signal) {
        if (!targets->signal_from_terminal) {
            sleep_once(targets, OWN_SIGNAL_MS, -1);
            workload_signal(targets->workload, targets->signal);
        }
        if (!targets->command_ended)
            sleep_once(targets, GRACE_MS, -1);
    }
    workload_signal(targets->workload, SIGTERM);
    workload_signal(targets->workload, SIGCONT);
    while (!targets->command_ended) {
        if (sleep_once(targets, -1, -1) == WOKEN_BY_SIGNAL)
            workload_signal(targets->workload, SIGKILL);
    }
}

int targets_finish(struct targets *targets)
{
    if (!targets->workload)
        return 0;
    bool only_timed = !targets->signal && !targets->command_ended && tasks_have_ended(targets);
    if (!targets->command_ended)
        end_command(targets);
    int status = workload_wait(targets->workload);
    return only_timed ? 0 : status;
}
