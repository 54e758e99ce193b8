/*
 * Ground truth for the correction: single-steps a command, and writes each step as a timer sample.
 *
 * usage: single_step PREFIX BURSTS STEPS PAUSE_MS [--qemu] COMMAND...
 *
 * Before each burst of STEPS steps the command runs freely for PAUSE_MS of CPU time. With --qemu, COMMAND starts with
 * qemu-aarch64, whose guest is stepped. The same samples go to PREFIX.plain (addresses only), PREFIX.regs (with
 * registers and the word at the stack pointer) and PREFIX.lbr (with the last branch). PREFIX.truth has a line for each
 * sample: the address that ran before it, and "next" or "jump" for how it led there.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "perfdata/writer.h"
#include "pmu/tracer/machine.h"

enum { MAX_REGS = 64, ARM64_PC = 32, LONGEST_INSN = 15, PERIOD_NS = 250000 };

struct state {
    uint64_t values[MAX_REGS]; /* those of the architecture's sample_regs_mask */
    uint64_t ip, stack_word;
    uint64_t previous;
    bool jumped;
    struct perf_branch_entry branch;
};

struct target {
    const struct arch *arch;
    pid_t pid;
    FILE *stub; /* qemu's debugging stub; NULL under ptrace */
};

struct output {
    struct recording *recording;
    struct writer *writer;
};

static void check(struct precip_error *error)
{
    if (error)
        errx(1, "%s", precip_error_message(error));
}

static void stub_send(const struct target *target, char command)
{
    dprintf(fileno(target->stub), "+$%c#%02x", command, command);
}

/** Valid until the next call. */
static const char *stub_reply(const struct target *target)
{
    static char reply[2048];
    if (fscanf(target->stub, "%*[^$]$%2047[^#]#", reply) != 1 || *reply == 'W' || *reply == 'X')
        errx(1, "the command has ended");
    return reply;
}

static void await_stop(const struct target *target)
{
    int status;
    if (target->stub)
        stub_reply(target);
    else if (waitpid(target->pid, &status, 0) < 0 || !WIFSTOPPED(status))
        errx(1, "the command has ended");
}

static void resume(const struct target *target, bool one_step)
{
    if (target->stub)
        stub_send(target, one_step ? 's' : 'c');
    else
        ptrace(one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, target->pid, 0, 0);
}

static void run_freely(const struct target *target, uint64_t pause_ms)
{
    clockid_t clock;
    if (clock_getcpuclockid(target->pid, &clock))
        errx(1, "the command has ended");
    uint64_t end = precip_clock_ns(clock) + pause_ms * PRECIP_NS_PER_MS;
    resume(target, false);
    for (siginfo_t event = {0}; precip_clock_ns(clock) < end; usleep(1000)) {
        if (waitid(P_PID, target->pid, &event, WEXITED | WNOHANG) || event.si_pid) {
            if (event.si_code != CLD_TRAPPED)
                errx(1, "the command has ended");
            ptrace(PTRACE_CONT, target->pid, 0, event.si_status == SIGTRAP ? 0 : event.si_status);
            event.si_pid = 0;
        }
    }
    tgkill(target->pid, target->pid, SIGUSR2);
    await_stop(target);
}

static void read_state(const struct target *target, struct state *state)
{
    uint64_t all[MAX_REGS] = {0};
    if (target->stub) {
        stub_send(target, 'g');
        const char *hex = stub_reply(target);
        for (size_t i = 0; i <= ARM64_PC; i++) {
            char word[17] = {0};
            all[i] = bswap_64(strtoull(memcpy(word, hex + 16 * i, 16), NULL, 16));
        }
    } else {
        struct user_regs_struct regs;
        if (!precip_tracee_get_regs(target->pid, &regs))
            err(1, "cannot read registers");
        precip_tracee_perf_regs(&regs, all);
    }
    size_t count = 0;
    for (uint64_t left = target->arch->sample_regs_mask; left; left &= left - 1)
        state->values[count++] = all[__builtin_ctzll(left)];
    struct regs regs;
    target->arch->load_regs(
        &(struct sample_regs){PERF_SAMPLE_REGS_ABI_64, target->arch->sample_regs_mask, state->values}, &regs);
    state->ip = regs.value[REG_PC];
    if (!target->stub)
        state->stack_word = ptrace(PTRACE_PEEKDATA, target->pid, regs.value[target->arch->stack_pointer], 0);
}

/** Whether the instruction at `from` ends at `to`. */
static bool is_sequential(const struct target *target, uint64_t from, uint64_t to)
{
    if (target->arch->insn_alignment > 1)
        return to == from + target->arch->insn_alignment;
    if (to - from > LONGEST_INSN)
        return false;
    long words[] = {ptrace(PTRACE_PEEKTEXT, target->pid, from, 0),
                    ptrace(PTRACE_PEEKTEXT, target->pid, from + sizeof(long), 0)};
    struct insn insn;
    return target->arch->decode((struct precip_bytes){(const uint8_t *)words, sizeof(words)}, from, &insn) &&
           to == from + insn.length;
}

static void take_step(const struct target *target, struct state *state)
{
    state->previous = state->ip;
    resume(target, true);
    await_stop(target);
    read_state(target, state);
    state->jumped = !is_sequential(target, state->previous, state->ip);
    if (state->jumped)
        state->branch = (struct perf_branch_entry){.from = state->previous, .to = state->ip};
}

static FILE *connect_stub(const char *path)
{
    enum { TRIES = 3000 };
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    for (int tries = 0; connect(fd, (struct sockaddr *)&address, sizeof(address)); usleep(10000))
        if (++tries == TRIES)
            err(1, "cannot connect to qemu");
    unlink(path);
    return fdopen(fd, "r");
}

static struct target launch(char **argv)
{
    bool emulated = !strcmp(*argv, "--qemu");
    precip_autofree char *socket_path = precip_format("single_step.%d", getpid());
    struct target target = {emulated ? arch_by_name("aarch64") : arch_host(), fork(), NULL};
    if (!target.pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        if (emulated)
            setenv("QEMU_GDB", socket_path, 1);
        else
            ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(argv[emulated], argv + emulated);
        err(1, "cannot run %s", argv[emulated]);
    }
    if (emulated)
        target.stub = connect_stub(socket_path);
    else
        await_stop(&target);
    return target;
}

static struct output open_output(const char *prefix, const char *ending, const struct arch *arch, uint64_t fields)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER7,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | fields,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .sample_regs_user = fields & PERF_SAMPLE_REGS_USER ? arch->sample_regs_mask : 0,
        .sample_stack_user = fields & PERF_SAMPLE_STACK_USER ? sizeof(uint64_t) : 0,
        .branch_sample_type = fields & PERF_SAMPLE_BRANCH_STACK ? PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER : 0,
    };
    struct output output = {recording_new(), NULL};
    output.recording->arch = arch->name;
    recording_add_event(output.recording, &attr, "cpu-clock:u", "software", &(uint64_t){1}, 1);
    precip_autofree char *path = precip_format("%s.%s", prefix, ending);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        err(1, "cannot create %s", path);
    check(writer_open(fd, output.recording, &(struct writer_options){0}, &output.writer));
    return output;
}

enum { OUTPUTS = 3 };

static void put(const struct output *outputs, const struct target *target, struct record record)
{
    static uint64_t time_ns;
    record.misc = PERF_RECORD_MISC_USER;
    record.pid = record.tid = target->pid;
    record.time_ns = time_ns += PERIOD_NS;
    for (size_t i = 0; i < OUTPUTS; i++)
        check(writer_put_record(outputs[i].writer, &record));
}

/** qemu maps its guest at the guest's own addresses, but never as executable. */
static void put_mappings(const struct output *outputs, const struct target *target)
{
    precip_autofree char *name = precip_format("/proc/%d/maps", target->pid);
    precip_autofclose FILE *maps = fopen(name, "r");
    for (char line[PATH_MAX]; maps && fgets(line, sizeof(line), maps);) {
        char rights[5], path[PATH_MAX];
        struct record_mmap map = {.path = path, .executable = true};
        uint64_t end;
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]", &map.start, &end, rights,
                   &map.file_offset, path) != 5 ||
            !(target->stub ? *path == '/' && rights[1] != 'w' : rights[2] == 'x'))
            continue;
        map.length = end - map.start;
        put(outputs, target, (struct record){.type = PERF_RECORD_MMAP, .mmap = map});
    }
}

static void trace_burst(const struct target *target, size_t steps, const struct output *outputs, FILE *truth)
{
    precip_autovec(struct state) states = {0};
    struct state state = {0};
    read_state(target, &state);
    /* Each turn of a `rep` is a step, so a long one would fill the whole burst. */
    for (take_step(target, &state); state.ip == state.previous; take_step(target, &state)) {
        run_freely(target, 1);
        state = (struct state){0};
        read_state(target, &state);
    }
    while (states.len < steps) {
        take_step(target, &state);
        if (state.branch.to)
            precip_vec_push(&states, state);
    }
    put_mappings(outputs, target);
    precip_vec_each (at, &states) {
        struct sample sample = {
            .ip = at->ip,
            .branches = &at->branch,
            .branch_count = 1,
            .user_regs = {PERF_SAMPLE_REGS_ABI_64, target->arch->sample_regs_mask, at->values},
            .stack = {(const uint8_t *)&at->stack_word, sizeof(at->stack_word)},
        };
        put(outputs, target, (struct record){.type = PERF_RECORD_SAMPLE, .sample = sample});
        fprintf(truth, "%" PRIx64 " %s\n", at->previous, at->jumped ? "jump" : "next");
    }
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "usage: single_step PREFIX BURSTS STEPS PAUSE_MS [--qemu] COMMAND...");
    struct target target = launch(argv + 5);
    struct output outputs[OUTPUTS] = {
        open_output(argv[1], "plain", target.arch, 0),
        open_output(argv[1], "regs", target.arch, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER),
        open_output(argv[1], "lbr", target.arch, PERF_SAMPLE_BRANCH_STACK),
    };
    precip_autofree char *truth_path = precip_format("%s.truth", argv[1]);
    precip_autofclose FILE *truth = fopen(truth_path, "w");
    if (!truth)
        err(1, "cannot create %s", truth_path);
    for (long bursts = strtol(argv[2], NULL, 10); bursts > 0; bursts--) {
        run_freely(&target, strtoul(argv[4], NULL, 10));
        trace_burst(&target, strtoul(argv[3], NULL, 10), outputs, truth);
    }
    kill(target.pid, SIGKILL);
    waitpid(target.pid, NULL, 0);
    for (size_t i = 0; i < OUTPUTS; i++) {
        check(writer_finish(outputs[i].writer));
        writer_free(outputs[i].writer);
        recording_free(outputs[i].recording);
    }
    return 0;
}
