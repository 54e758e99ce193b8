/* Registers and stack bytes in, addresses out. */
#pragma once

#include "binary/space.h"

enum { UNWIND_MAX_DEPTH = 4096 };

/**
 * Why a stack ends. In a call chain that precip writes, a cut stack's last entry is its reason: an address that is
 * never mapped, so other tools show an unknown root. The numbers are part of the file format.
 */
enum stack_end {
    STACK_WHOLE = 0,
    STACK_CUT_NO_RULE = 1,
    STACK_CUT_OUT_OF_BYTES = 2,
    STACK_CUT_BAD_FRAME = 3,
    STACK_CUT_TOO_DEEP = 4,
    STACK_CUT_NO_BINARY = 5,
    STACK_END_COUNT
};

struct unwound {
    /**
     * Run-time addresses, innermost first: the pc, then return addresses, which are looked up one byte back. A frame
     * that made no call (a signal trampoline, and what the signal interrupted) is given as its pc plus one, so that
     * the same look-up names it. Valid until the next call.
     */
    const uint64_t *addrs;
    size_t depth;
    enum stack_end end;
};

/** Holds the rules that it has met, by address. One thread only. */
struct unwinder;

struct unwinder *unwinder_new(const struct arch *arch);
void unwinder_free(struct unwinder *unwinder);
PRECIP_DEFINE_AUTO(unwinder)

/** Unwinds at most `max_depth` user frames of a sample that has user registers and stack bytes. */
struct unwound unwind_sample(struct unwinder *unwinder, struct space *space, const struct record *record,
                             size_t max_depth);

/** The same, if the rules met before are enough to reach the root or the end of the bytes, so that it takes no more
 * than microseconds. */
bool unwind_quickly(struct unwinder *unwinder, struct space *space, const struct record *record,
                    struct unwound *unwound);
