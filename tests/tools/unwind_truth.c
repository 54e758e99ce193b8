/*
 * unwind_truth STEPS COMMAND...: single-steps a program, unwinds at every instruction, and compares the result with
 * the calls that it saw being made. Prints the counts as JSON, and the first places of each fault to stderr.
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "pmu/tracer/machine.h"
#include "profile/tasks.h"
#include "record/synthesize.h"
#include "unwind/unwind.h"

enum { STACK_BYTES = 32 << 10, MAX_INSN_BYTES = 15, MAX_PLACES_SHOWN = 12 };

struct pending_return {
    uint64_t expected; /* what the unwinder should say */
    uint64_t pc, sp;   /* once it has returned */
};

struct checker {
    pid_t pid;
    const struct arch *arch;
    struct tasks *tasks;
    struct unwinder *unwinder;
    PRECIP_VEC(struct pending_return) calls;
    uint64_t whole, cut, wrong;
    PRECIP_MAP(struct { uint64_t key; }) shown;
};

struct stop {
    uint64_t values[TRACEE_REG_COUNT];
    uint8_t stack[STACK_BYTES];
    struct record record;
    struct regs regs;
    uint64_t pc, sp;
};

static struct precip_error *apply(void *tasks, struct record *record)
{
    tasks_apply(tasks, record);
    return NULL;
}

static void read_stop(const struct checker *checker, struct stop *stop)
{
    struct user_regs_struct regs = {0};
    precip_tracee_get_regs(checker->pid, &regs);
    struct sample *sample = &stop->record.sample;
    uint64_t abi = precip_tracee_perf_regs(&regs, stop->values);
    sample->user_regs = (struct sample_regs){abi, (UINT64_C(1) << TRACEE_REG_COUNT) - 1, stop->values};
    stop->pc = stop->values[TRACEE_IP];
    stop->sp = stop->values[TRACEE_SP];
    sample->stack =
        (struct precip_bytes){stop->stack, precip_tracee_read(checker->pid, stop->sp, stop->stack, STACK_BYTES)};
    checker->arch->load_regs(&sample->user_regs, &stop->regs);
}

static void show(struct checker *checker, struct space *space, const char *fault, const struct unwound *unwound)
{
    bool is_new;
    uint64_t last = unwound->addrs[*fault == 'c' ? unwound->depth - 1 : 0];
    precip_map_put(&checker->shown, last, &is_new);
    if (!is_new || checker->shown.len > MAX_PLACES_SHOWN)
        return;
    struct code code = space_resolve(space, last, 0);
    const struct symbol *symbol = code.binary ? binary_symbol_at(code.binary, code.addr) : NULL;
    fprintf(stderr, "%s (end %d, %zu of %zu frames) at %s %" PRIx64 " %s\n", fault, unwound->end, unwound->depth,
            checker->calls.len + 1, code.binary ? binary_name(code.binary) : "?", code.addr,
            symbol ? binary_symbol_name(code.binary, symbol) : "");
}

static void check(struct checker *checker, const struct stop *stop)
{
    struct space *space = tasks_get(checker->tasks, checker->pid, checker->pid)->space;
    struct unwound unwound = unwind_sample(checker->unwinder, space, &stop->record, UNWIND_MAX_DEPTH);
    size_t callers = unwound.depth - 1, known = checker->calls.len;
    bool right = unwound.end == STACK_WHOLE ? callers == known : callers <= known;
    for (size_t i = 0; right && i < callers; i++)
        right = unwound.addrs[i + 1] == checker->calls.items[known - 1 - i].expected;
    ++*(!right ? &checker->wrong : unwound.end == STACK_WHOLE ? &checker->whole : &checker->cut);
    if (!right || unwound.end != STACK_WHOLE)
        show(checker, space, right ? "cut" : "wrong", &unwound);
}

static void note_returns(struct checker *checker, const struct stop *stop)
{
    bool calls_push = checker->arch->link_register == REG_NONE;
    for (; checker->calls.len; checker->calls.len--) {
        const struct pending_return *call = precip_vec_last(&checker->calls);
        if (stop->sp < call->sp || (stop->sp == call->sp && !calls_push && stop->pc != call->pc))
            return;
    }
}

static void note_handler(struct checker *checker, uint64_t pc, uint64_t sp, const struct stop *entry)
{
    struct precip_cursor top = precip_cursor_over(entry->stack, entry->record.sample.stack.size);
    bool calls_push = checker->arch->link_register == REG_NONE;
    uint64_t trampoline = calls_push ? precip_cursor_u64(&top) : entry->regs.value[checker->arch->link_register];
    precip_vec_push(&checker->calls, (struct pending_return){pc + 1, pc, sp});
    precip_vec_push(&checker->calls,
                    (struct pending_return){trampoline + 1, trampoline, entry->sp + (calls_push ? sizeof(pc) : 0)});
}

/* Returns the signal that stopped it, or 0 once it has ended. */
static int step(pid_t pid, int signal)
{
    int status;
    ptrace(PTRACE_SINGLESTEP, pid, 0, signal);
    return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void follow(struct checker *checker, uint64_t steps)
{
    static struct stop stop;
    struct insn insn = {.flow = FLOW_SYSCALL};
    for (read_stop(checker, &stop); steps--;) {
        if (insn.flow == FLOW_SYSCALL)
            precip_error_free(synthesize_process(&(struct record_visitor){apply, checker->tasks}, checker->pid, false));
        note_returns(checker, &stop);
        check(checker, &stop);

        uint8_t code[MAX_INSN_BYTES];
        uint64_t pc = stop.pc, sp = stop.sp;
        struct precip_bytes bytes = {code, precip_tracee_read(checker->pid, pc, code, sizeof(code))};
        if (!checker->arch->decode(bytes, pc, &insn))
            insn.flow = FLOW_NEXT;
        int signal = step(checker->pid, 0);
        if (!signal || (signal != SIGTRAP && !step(checker->pid, signal)))
            return;
        read_stop(checker, &stop);
        if (signal != SIGTRAP)
            note_handler(checker, pc, sp, &stop);
        else if (insn.flow == FLOW_CALL)
            precip_vec_push(&checker->calls, (struct pending_return){pc + insn.length, pc + insn.length, sp});
    }
    kill(checker->pid, SIGKILL);
    waitpid(checker->pid, NULL, 0);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int status;
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
        return 1;
    precip_auto(binary_store) *store = binary_store_new(&(struct binary_options){.live = true});
    precip_auto(tasks) *tasks = tasks_new(store);
    precip_auto(unwinder) *unwinder = unwinder_new(arch_host());
    struct checker checker = {.pid = pid, .arch = arch_host(), .tasks = tasks, .unwinder = unwinder};
    follow(&checker, strtoull(argv[1], NULL, 10));
    printf("{\"whole\": %" PRIu64 ", \"cut\": %" PRIu64 ", \"wrong\": %" PRIu64 "}\n", checker.whole, checker.cut,
           checker.wrong);
    precip_vec_fini(&checker.calls);
    precip_map_fini(&checker.shown);
    return 0;
}
