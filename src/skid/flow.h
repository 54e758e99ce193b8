/* The control flow of one binary, read a function at a time on first need. Code that nobody asks about costs nothing.
 */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"

/** One instruction. Those of a routine lie side by side, in address order. */
struct step {
    struct routine *routine;
    struct link *inbound;    /* the jumps to it that are known so far, newest first */
    const struct insn *insn; /* NULL until step_insn */
    struct skid_site *sites; /* the correction's own */
    uint64_t addr;
    int32_t target_offset; /* from `addr`, for a direct branch, jump or call */
    uint8_t length, flow;  /* enum insn_flow; bytes that are no instruction read as FLOW_STOP */
    bool indirect : 1;
    bool padding : 1;
    bool slow : 1;      /* COST_SLOW */
    bool repeats : 1;   /* an interrupt can come in the middle of it, as with `rep` */
    bool has_table : 1; /* an indirect jump that is linked to all its targets */
    bool labelled : 1;  /* a jump table or a table of labels names it */
};

struct link {
    struct step *from;
    struct link *next;
};

struct steps {
    struct step **items;
    size_t len;
};

/** A function, a `.cold` part of one, or the code between two functions. */
struct routine {
    struct flow *flow;
    const struct symbol *symbol; /* NULL between functions */
    uint64_t start, end;
    struct step *steps;
    size_t count;
    uint32_t *step_at_chunk; /* for each few bytes, the step that holds the first */
    const char *name;        /* NULL until routine_name */
    struct steps returns;
    struct steps exits;          /* direct jumps and branches to other routines */
    struct steps indirect_jumps; /* with a table or without */
    struct steps indirect_calls;
    bool linked, opened;
};

struct flow_routine {
    uint64_t key; /* its start */
    struct routine *routine;
};

struct flow_entry {
    uint64_t key;
    struct link *from;
};

struct flow {
    struct binary *binary;
    const struct arch *arch;
    PRECIP_MAP(struct flow_routine) routines;
    PRECIP_MAP(struct flow_entry) entries;
    struct routine *recent[4096]; /* by address */
    PRECIP_VEC(struct step) swept;
    PRECIP_VEC(struct step *) transfers;
    struct precip_arena arena;
};

/** NULL if the binary's architecture is unknown. */
struct flow *flow_new(struct binary *binary);
void flow_free(struct flow *flow);

/** The instruction that starts at `addr`, with the jumps from its function and its cold parts linked. May be NULL. */
struct step *flow_step_at(struct flow *flow, uint64_t addr);
/** The same for the instruction that ends there. */
struct step *flow_step_ending_at(struct flow *flow, uint64_t addr);

/** The same as flow_step_at, but only in routines that have been read. */
struct step *flow_known_step_at(struct flow *flow, uint64_t addr);

/** Reads every function, unless together they are larger than `max_bytes`. */
bool flow_read_all(struct flow *flow, uint64_t max_bytes);

/** The calls and tail calls to `addr` from the routines that have been read, newest first. */
const struct link *flow_transfers_to(const struct flow *flow, uint64_t addr);

/** The instruction of this routine that starts at `addr`, or NULL. */
struct step *routine_step_at(const struct routine *routine, uint64_t addr);

/** The same in the routine or in one that it jumps to, such as its cold part. */
struct step *flow_label_at(struct routine *routine, uint64_t addr);

/** As in the symbol table; "" between functions. */
const char *routine_name(struct routine *routine);

/** Whether the routine is only a jump through a table that the dynamic linker fills. */
bool routine_is_stub(const struct routine *routine);

const struct insn *step_insn(struct step *step);

/** The live instruction that runs into this one without a jump: a call counts, dead padding does not. May be NULL. */
struct step *step_fallen_from(struct step *step);

/** Records that `from` can jump to `to`. */
void step_link(struct step *from, struct step *to);

static inline uint64_t step_end(const struct step *step)
{
    return step->addr + step->length;
}

static inline uint64_t step_target(const struct step *step)
{
    return step->addr + step->target_offset;
}

static inline bool step_is_first(const struct step *step)
{
    return step == step->routine->steps;
}

/** The next instruction in memory, within the routine. */
static inline struct step *step_after(struct step *step)
{
    return step + 1 < step->routine->steps + step->routine->count ? step + 1 : NULL;
}

/** Whether the instruction after it in memory can follow it, after a call at the latest. */
static inline bool step_falls_through(const struct step *step)
{
    return step->flow != FLOW_JUMP && step->flow != FLOW_RETURN && step->flow != FLOW_STOP;
}

static inline struct code step_code(const struct step *step)
{
    return step ? (struct code){step->routine->flow->binary, step->addr} : (struct code){0};
}

/** Whether a step is reached only from the one before it, which always leads to it. */
static inline bool step_continues_block(const struct step *step)
{
    return !step_is_first(step) && !step->inbound && (step[-1].flow == FLOW_NEXT || step[-1].flow == FLOW_SYSCALL);
}
