#include "record/trial.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "profile/profile.h"
#include "record/recorder.h"
#include "record/trial_loops.h"

enum { LINES = 1 << 22, TURNS = 4000, TOTAL_MS = 4500 };

static size_t loop_count(void)
{
    size_t count = 1;
    while (trial_loops[count].name)
        count++;
    return count;
}

/** A full-period linear congruence visits every line, in an order that prefetchers cannot follow. */
static struct trial_line *link_lines(void)
{
    struct trial_line *lines =
        mmap(NULL, LINES * sizeof(*lines), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (lines == MAP_FAILED)
        return NULL;
    for (size_t i = 0; i < LINES; i++)
        lines[i] = (struct trial_line){&lines[(i * 1664525 + 1013904223) % LINES], .function = trial_callee};
    return lines;
}

/** Tells the parent when it is ready, and waits for its word to start. */
static _Noreturn void run_loops(int parent)
{
    static _Alignas(64) char scratch[TRIAL_SCRATCH_BYTES];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct trial_line *line = link_lines();
    char word = 0;
    if (!line || write(parent, &word, 1) != 1 || read(parent, &word, 1) != 1)
        _exit(EXIT_FAILURE);
    for (const struct trial_loop *loop = trial_loops; loop->name; loop++) {
        uint64_t now = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID), end = now + TOTAL_MS * PRECIP_NS_PER_MS / loop_count();
        for (; now < end; now = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID))
            line = loop->run(line, TURNS, scratch, precip_hash_mix(0, now));
    }
    _exit(EXIT_SUCCESS);
}

struct runner {
    pid_t pid;
    int socket;
    struct profile *profile;
    struct space *space;
};

static void runner_fini(struct runner *runner)
{
    precip_cleanup_fd(&runner->socket);
    /* A tracer may have collected it already, and then its id is no longer ours. */
    if (runner->pid > 0 && !waitpid(runner->pid, NULL, WNOHANG)) {
        kill(runner->pid, SIGKILL);
        waitpid(runner->pid, NULL, 0);
    }
    if (runner->profile) {
        space_free(runner->space);
        profile_free(runner->profile);
    }
}

static struct precip_error *start_runner(struct runner *runner)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return precip_error_errno("cannot start the loops");
    runner->socket = ends[0];
    runner->pid = fork();
    if (!runner->pid) {
        close(ends[0]);
        run_loops(ends[1]);
    }
    close(ends[1]);
    char word;
    if (runner->pid < 0 || read(runner->socket, &word, 1) != 1)
        return precip_error_new(ENOMEM, "cannot start the loops: they need a process with %zu MB of memory",
                                LINES * sizeof(struct trial_line) >> 20);
    return NULL;
}

static struct precip_error *feed(void *context, const struct record *record)
{
    struct runner *runner = context;
    if (record->type == PERF_RECORD_MMAP && record->pid == runner->pid)
        space_apply(runner->space, record);
    profile_feed(runner->profile, record);
    return NULL;
}

struct tally {
    place_id key;
    uint64_t raw, corrected;
};

static struct trial_row score(const struct runner *runner, const struct trial_loop *loop)
{
    const struct profile *profile = runner->profile;
    struct code start = space_resolve(runner->space, (uintptr_t)loop->run, 0);
    struct code culprit = {start.binary, start.addr + ((uintptr_t)loop->culprit - (uintptr_t)loop->run)};
    struct trial_row row = {loop->name, .raw_on_top = true, .corrected_on_top = true};
    precip_automap(struct tally) tallies = {0};
    precip_vec_each (hit, &profile->hits) {
        struct code raw = names_code(profile->names, hit->raw);
        if (hit->event || raw.binary != start.binary ||
            raw.addr - start.addr >= (uintptr_t)loop[1].run - (uintptr_t)loop->run)
            continue;
        row.samples += hit->samples;
        precip_map_put(&tallies, hit->raw, NULL)->raw += hit->samples;
        precip_map_put(&tallies, hit->place, NULL)->corrected += hit->samples;
    }
    struct tally right = *precip_map_put(&tallies, names_add_place(profile->names, culprit, false), NULL);
    precip_vec_each (tally, &tallies) {
        row.raw_on_top &= right.raw && tally->raw <= right.raw;
        row.corrected_on_top &= right.corrected && tally->corrected <= right.corrected;
    }
    row.raw_percent = 100.0 * (double)right.raw / (double)MAX(row.samples, 1);
    row.corrected_percent = 100.0 * (double)right.corrected / (double)MAX(row.samples, 1);
    return row;
}

static struct precip_error *record_loops(struct recorder *recorder, const struct runner *runner)
{
    PRECIP_TRY(recorder_start(recorder));
    if (send(runner->socket, "", 1, MSG_NOSIGNAL) != 1)
        return precip_error_errno("cannot start the loops");
    while (!recorder_has_ended(recorder))
        PRECIP_TRY(recorder_step(recorder, -1));
    return recorder_stop(recorder);
}

struct precip_error *trial_run(const struct record_options *options, struct trial *trial)
{
    *trial = (struct trial){0};
    struct record_options attached = *options;
    precip_autofree char *pid = NULL;
    precip_auto(recorder) *recorder = NULL;
    precip_scoped(runner_fini) struct runner runner = {.socket = -1};
    PRECIP_TRY(start_runner(&runner));
    pid = precip_format("%d", runner.pid);
    attached.target = (struct target_options){.pids = pid};
    attached.forget_code = true;
    const struct recorder_sink sink = {feed, .context = &runner};
    PRECIP_TRY(recorder_new(&attached, NULL, &sink, &recorder));
    const struct recording *recording = recorder_recording(recorder);
    PRECIP_TRY(profile_open_live(recording, &(struct profile_options){.binaries.live = true}, &runner.profile));
    runner.space = space_new(runner.profile->store);
    PRECIP_TRY(record_loops(recorder, &runner));

    profile_settle(runner.profile);
    trial->event = precip_strdup(recording->events.items[0].name);
    trial->cpu = precip_strdup(recording->cpu_id);
    for (const struct trial_loop *loop = trial_loops; loop->name; loop++)
        precip_vec_push(&trial->rows, score(&runner, loop));
    return NULL;
}

void trial_fini(struct trial *trial)
{
    free(trial->event);
    free(trial->cpu);
    precip_vec_fini(&trial->rows);
}
