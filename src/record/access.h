/* Whether this process may use perf_event_open at all, and if not, why. */
#pragma once

#include "precip/event.h"

/** The errno values with which a sandbox or a policy refuses. */
bool access_is_refusal(int code);

/**
 * NULL if the most modest event opens. Otherwise the start of a sentence for the user, which the caller frees:
 * "perf_event_open is denied (EPERM, by a seccomp filter)". It opens an event, so ask only after a refusal.
 */
char *access_perf_denial(void);

/** The errno value of opening an event on this thread, or with `on_cpu` for all tasks on this CPU. */
int access_try(struct perf_event_attr attr, bool on_cpu);

/** An attr for this event in user mode. */
struct perf_event_attr access_user_event(uint32_t type, uint64_t config);

/** Whether cycles can be counted. */
bool access_has_hardware_counters(void);

/** kernel.perf_event_paranoid, or ACCESS_NO_PARANOID where the kernel has no perf events. */
enum { ACCESS_NO_PARANOID = -1000 };
int access_paranoid(void);

bool access_has_seccomp_filter(void);
bool access_has_capability(unsigned capability);
