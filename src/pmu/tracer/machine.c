#include "pmu/tracer/machine.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* The kernel's own results for a call that it restarts; a program never sees them. */
enum { RESTART_FIRST = 512, RESTART_LAST = 516 };

bool precip_tracee_restarts(int64_t result)
{
    return result <= -RESTART_FIRST && result >= -RESTART_LAST;
}

size_t precip_tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec ours = {bytes, size}, theirs = {(void *)address, size};
    ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    return got < 0 ? 0 : got;
}

#if defined(__x86_64__)

enum { CODE_SEGMENT_32_BIT = 0x23, SYSCALL_OPCODE = 0x050f, SYSCALL_BYTES = 2 };

bool precip_tracee_get_regs(pid_t tid, struct user_regs_struct *regs)
{
    return !ptrace(PTRACE_GETREGS, tid, NULL, regs);
}

bool precip_tracee_set_regs(pid_t tid, const struct user_regs_struct *regs)
{
    return !ptrace(PTRACE_SETREGS, tid, NULL, regs);
}

uint64_t precip_tracee_perf_regs(const struct user_regs_struct *regs, uint64_t values[TRACEE_REG_COUNT])
{
    const uint64_t ordered[TRACEE_REG_COUNT] = {
        regs->rax, regs->rbx,    regs->rcx, regs->rdx, regs->rsi, regs->rdi, regs->rbp, regs->rsp,
        regs->rip, regs->eflags, regs->cs,  regs->ss,  regs->ds,  regs->es,  regs->fs,  regs->gs,
        regs->r8,  regs->r9,     regs->r10, regs->r11, regs->r12, regs->r13, regs->r14, regs->r15,
    };
    memcpy(values, ordered, sizeof(ordered));
    return regs->cs == CODE_SEGMENT_32_BIT ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
}

uint64_t precip_tracee_code_address(uint64_t address)
{
    return address;
}

bool precip_tracee_leaving_call(pid_t tid, const struct user_regs_struct *regs, struct tracee_call *call)
{
    if ((int64_t)regs->orig_rax < 0 || regs->cs == CODE_SEGMENT_32_BIT)
        return false;
    *call = (struct tracee_call){
        regs->orig_rax, {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}, regs->rax};
    /* `int $0x80` numbers its calls differently. */
    uint16_t opcode = 0;
    precip_tracee_read(tid, regs->rip - SYSCALL_BYTES, &opcode, sizeof(opcode));
    return opcode == SYSCALL_OPCODE;
}

void precip_tracee_repeat_call(struct user_regs_struct *regs, const struct tracee_call *call)
{
    regs->rip -= SYSCALL_BYTES;
    regs->rax = call->number;
    regs->rdi = call->args[0];
    regs->rsi = call->args[1];
    regs->rdx = call->args[2];
    regs->r10 = call->args[3];
    regs->r8 = call->args[4];
    regs->r9 = call->args[5];
}

int64_t precip_tracee_result(const struct user_regs_struct *regs)
{
    return regs->rax;
}

void precip_tracee_set_result(struct user_regs_struct *regs, int64_t result)
{
    regs->rax = result;
}

#else

#define SVC_OPCODE UINT32_C(0xd4000001)
enum { SVC_BYTES = 4, CALL_NUMBER_REG = 8 };

bool precip_tracee_get_regs(pid_t tid, struct user_regs_struct *regs)
{
    struct iovec set = {regs, sizeof(*regs)};
    return !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) && set.iov_len == sizeof(*regs);
}

bool precip_tracee_set_regs(pid_t tid, const struct user_regs_struct *regs)
{
    struct iovec set = {(void *)regs, sizeof(*regs)};
    return !ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set);
}

uint64_t precip_tracee_perf_regs(const struct user_regs_struct *regs, uint64_t values[TRACEE_REG_COUNT])
{
    memcpy(values, regs->regs, sizeof(regs->regs));
    values[PERF_REG_ARM64_SP] = regs->sp;
    values[PERF_REG_ARM64_PC] = regs->pc;
    return PERF_SAMPLE_REGS_ABI_64;
}

uint64_t precip_tracee_code_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri, which does nothing without pointer authentication */
    return link;
}

/*
 * The result has replaced the first argument in x0. The kernel keeps a copy, but shows it only at a stop whose siginfo
 * says that a call is being entered, so the siginfo says so for a moment.
 */
static bool first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t actual, entering = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &actual) || ptrace(PTRACE_SETSIGINFO, tid, NULL, &entering))
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &actual);
    *argument = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

bool precip_tracee_leaving_call(pid_t tid, const struct user_regs_struct *regs, struct tracee_call *call)
{
    uint32_t code[2] = {0}; /* the last instruction and the next */
    precip_tracee_read(tid, regs->pc - SVC_BYTES, code, sizeof(code));
    *call = (struct tracee_call){.number = regs->regs[CALL_NUMBER_REG], .result = regs->regs[0]};
    memcpy(call->args, regs->regs, sizeof(call->args));
    /* To restart a call, the kernel has already stepped back to it. */
    if (code[1] == SVC_OPCODE) {
        call->result = -RESTART_FIRST;
        return true;
    }
    return code[0] == SVC_OPCODE && first_argument(tid, &call->args[0]);
}

void precip_tracee_repeat_call(struct user_regs_struct *regs, const struct tracee_call *call)
{
    regs->pc -= SVC_BYTES;
    regs->regs[CALL_NUMBER_REG] = call->number;
    memcpy(regs->regs, call->args, sizeof(call->args));
}

int64_t precip_tracee_result(const struct user_regs_struct *regs)
{
    return regs->regs[0];
}

void precip_tracee_set_result(struct user_regs_struct *regs, int64_t result)
{
    regs->regs[0] = result;
}

#endif
