/* The registers and memory of a stopped tracee: all that differs between x86-64 and arm64 hosts. */
#pragma once

#include <asm/perf_regs.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#if defined(__x86_64__)
enum { TRACEE_REG_COUNT = PERF_REG_X86_64_MAX, TRACEE_IP = PERF_REG_X86_IP, TRACEE_SP = PERF_REG_X86_SP };
enum { TRACEE_FP = PERF_REG_X86_BP, TRACEE_KNOWS_CALLS = true };
#elif defined(__aarch64__)
enum { TRACEE_REG_COUNT = PERF_REG_ARM64_MAX, TRACEE_IP = PERF_REG_ARM64_PC, TRACEE_SP = PERF_REG_ARM64_SP };
enum { TRACEE_FP = PERF_REG_ARM64_X29, TRACEE_KNOWS_CALLS = false /* they are inferred from the code */ };
#else
#error "the tracer supports x86-64 and arm64"
#endif

enum { TRACEE_CALL_ARGS = 6 };

struct tracee_call {
    long number;
    uint64_t args[TRACEE_CALL_ARGS];
    int64_t result; /* a negative errno on failure */
};

/** Fails for a tracee that was killed, and on arm64 for a 32-bit one. */
bool precip_tracee_get_regs(pid_t tid, struct user_regs_struct *regs);
bool precip_tracee_set_regs(pid_t tid, const struct user_regs_struct *regs);

/** Fills `values` in perf's numbering, and returns the PERF_SAMPLE_REGS_ABI. */
uint64_t precip_tracee_perf_regs(const struct user_regs_struct *regs, uint64_t values[TRACEE_REG_COUNT]);

/** Copies as much as is mapped from `address` on, and returns how much that was. */
size_t precip_tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size);

/** A return address without its pointer authentication code. */
uint64_t precip_tracee_code_address(uint64_t address);

/** Whether the tracee stopped on its way out of a system call, and if so which. */
bool precip_tracee_leaving_call(pid_t tid, const struct user_regs_struct *regs, struct tracee_call *call);

/** Whether the kernel will repeat a call with this result by itself: it was about to block. */
bool precip_tracee_restarts(int64_t result);

/** Changes the registers of a tracee that is leaving a call, so that it makes `call` from the same instruction. */
void precip_tracee_repeat_call(struct user_regs_struct *regs, const struct tracee_call *call);

int64_t precip_tracee_result(const struct user_regs_struct *regs);
void precip_tracee_set_result(struct user_regs_struct *regs, int64_t result);
