/* Loops for this machine's architecture, each with one instruction that is known to be slow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TRIAL_SCRATCH_BYTES = 16384 };

/** One cache line of a cycle through more memory than the caches hold. */
struct trial_line {
    struct trial_line *next;
    void (*function)(void); /* trial_callee */
    uint64_t zero[6];
};

/** Returns the line that it has come to. `seed` should differ from call to call. */
typedef struct trial_line *trial_function(struct trial_line *line, long turns, void *scratch, uint64_t seed);

struct trial_loop {
    const char *name;
    trial_function *run; /* its code, and that of its callee, reaches up to the next loop's */
    const char *culprit;
};

/** The last has no name, and marks the end of the code. */
extern const struct trial_loop trial_loops[];

void trial_callee(void);
