/*
 * Hides a stop from the system call that it cut short. To the kernel a ptrace stop is a pending signal, and so is a
 * signal that an untraced program would have ignored: epoll_wait fails with EINTR, a large write returns early. Such a
 * call is made again, for what remains, and the program gets the one result that it would have got.
 */
#pragma once

#include "pmu/tracer/machine.h"

enum mend_stage {
    MEND_NONE,
    MEND_ENTERING, /* the registers are set for the repeated call */
    MEND_INSIDE,
};

/** Zeroed, nothing is being mended. At any other stage, resume the tracee with PTRACE_SYSCALL. */
struct tracee_mend {
    enum mend_stage stage;
    struct user_regs_struct regs; /* as the program must find them */
    struct tracee_call call;      /* as the program made it, with the result so far */
    uint64_t deadline_ns;         /* of a call with a timeout */
    unsigned bare_failures;       /* EINTRs since the last stop that could explain one */
};

/** Whether a stop can be the reason for this result. */
bool precip_mend_is_needed(pid_t tid, const struct tracee_call *call);

/** Repeats the call that the tracee is leaving. It began no later than `began_ns`. */
void precip_mend_begin(struct tracee_mend *mend, pid_t tid, const struct user_regs_struct *regs,
                       const struct tracee_call *call, uint64_t began_ns);

/** Call it at each syscall stop. */
void precip_mend_step(struct tracee_mend *mend, pid_t tid);

/** Gives the program the result so far, as when a handler is about to run. Not at MEND_INSIDE. */
void precip_mend_finish(struct tracee_mend *mend, pid_t tid);

/** Whether the program would get a wrong result if the tracer left now. */
bool precip_mend_holds_result(const struct tracee_mend *mend);
