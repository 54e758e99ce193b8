/* A function as an array of instructions. Millions may be read, so each takes only 16 bytes. */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"

enum {
    ROUTINE_OFFSET_BITS = 22, /* what lies further into a function is not read, */
    ROUTINE_INDEX_BITS = 20,  /* nor what follows more instructions */
    STEP_MARK_BITS = 22,
    CHUNK_BYTES = 32,
};

struct step {
    INSN_TRAITS;
    uint8_t length;
    uint8_t nature;                        /* see stall.c */
    bool is_target : 1;                    /* of a jump in its routine, or of one that has been linked */
    bool from_afar : 1;                    /* one of those jumps is in another routine */
    bool has_table : 1;                    /* an indirect jump that is linked to all its targets */
    bool labelled : 1;                     /* a jump table or a table of labels names it */
    int32_t target_offset;                 /* from the instruction; valid only for a direct branch, jump or call */
    uint64_t index : ROUTINE_INDEX_BITS;   /* in its routine */
    uint64_t offset : ROUTINE_OFFSET_BITS; /* from the routine's start */
    uint64_t mark : STEP_MARK_BITS;        /* the correction's number for a sampled address, or 0 */
};

struct link {
    struct step *from;
    struct link *next;
};

struct steps {
    struct step **items;
    size_t len;
};

/** Finds the instruction that holds one of CHUNK_BYTES bytes. */
struct chunk {
    uint32_t steps_before;
    uint32_t starts;    /* a bit for each byte that begins a step */
    uint32_t last_jump; /* to one of these bytes */
};

/** A jump within a routine. One through a table has an entry for each of its cases. */
struct inner_jump {
    uint32_t step : ROUTINE_INDEX_BITS;
    uint32_t byte : 32 - ROUTINE_INDEX_BITS; /* of the chunk that it goes to */
    uint32_t earlier;                        /* to the same chunk; 0 for none */
};

struct direct_call {
    struct link link; /* among the calls of its target, once the routine is linked */
    uint64_t target;
};

/** A table's entry that names another routine, such as a cold part. */
struct far_case {
    struct step *jump;
    uint64_t addr;
};

/** The steps of one routine that have been decoded. */
struct insn_cache {
    const struct insn **by_index;
};

/** A function, a `.cold` part of one, or the code between two functions. */
struct routine {
    struct steps returns;
    struct steps exits;          /* direct jumps and branches to other routines */
    struct steps indirect_jumps; /* with a table or without */
    struct steps indirect_calls;
    struct direct_call *direct_calls;
    size_t direct_call_count;
    const struct far_case *far_cases;
    size_t far_case_count;
    struct insn_cache insns; /* for step_insn */
    const char *name;        /* as in the symbol table; "" if that has none */
    uint32_t name_hash;      /* of its link name */
    uint32_t surveyed;       /* the last survey that found samples in it */
    bool is_function;        /* it is not the code between two */
    bool is_cold;
    bool is_plt;     /* a stub that is named after the function it leads to */
    bool is_variant; /* named as the C library names what a public name leads to */
    bool linked;     /* its jumps and calls to other routines are known there */
    bool opened;     /* and so are those of its cold parts, so every jump within the function is known */
    bool near_stall; /* it, or a function that it calls, has a stall whose samples may spill */
    uint32_t count;
    const struct inner_jump *jumps; /* from 1 */
    struct chunk *chunks;
    struct flow *flow;
    uint64_t start, end;
    struct precip_bytes bytes; /* from `start` to the end of its segment */
    struct step steps[];
};

/** A routine that has been asked for. */
struct flow_routine {
    uint64_t key;  /* its start */
    uint32_t size; /* which ROUTINE_OFFSET_BITS can span */
    bool is_ordered;
    struct routine *routine; /* NULL until it is read */
    const char *name;        /* NULL between functions */
};

/** The routines of one binary; see flow.h. */
struct flow {
    struct binary *binary;
    const struct arch *arch;
    PRECIP_MAP(struct flow_routine) routines;
    PRECIP_MAP(struct flow_entry {
        uint64_t key;
        struct link *from;
    }) entries;
    PRECIP_MAP(struct far_target {
        const struct step *key;
        struct link *from;
    }) far_targets;
    struct sweeper *sweeper; /* of the thread that may change the flow */
    uint32_t recent[1024];   /* guesses at a routine's id, by address */
};

/** The instruction of this routine that holds `addr`, or that starts there. NULL if there is none, or no routine. */
struct step *routine_step_around(struct routine *routine, uint64_t addr);
struct step *routine_step_at(struct routine *routine, uint64_t addr);

/** Whether the routine is only a jump through a table that the dynamic linker fills. */
bool routine_is_stub(const struct routine *routine);

static inline bool routine_holds(const struct routine *routine, uint64_t addr)
{
    return addr >= routine->start && addr < routine->end;
}

/** Any thread may call this. Bytes that are no instruction give FLOW_STOP. */
void step_decode(const struct step *step, struct insn *insn);

/** The same, but decoded once and kept in the arena. */
const struct insn *insn_cache_get(struct insn_cache *cache, const struct step *step, struct precip_arena *arena);

/** Kept for as long as the routine. Only for the thread that may change its flow. */
const struct insn *step_insn(struct step *step);

/** The register that an indirect jump or call goes by; otherwise REG_NONE. */
uint8_t step_target_register(const struct step *step);

/** The live instruction that runs into this one without a jump: a call counts, dead padding does not. May be NULL. */
struct step *step_fallen_from(struct step *step);

/** Adds `from` to the front of a list, unless it is the first already. */
void link_push(struct link **list, struct step *from);

/** Records that a jump in another routine can go to `to`. */
void step_link(struct step *from, struct step *to);

/** The jumps to a step that are known so far. */
struct inbound {
    const struct link *afar; /* from other routines, newest first */
    struct step *to;
    uint32_t inner;
};

struct inbound step_inbound(struct step *step);

/** Takes the next of them; NULL at the end. */
struct step *inbound_next(struct inbound *inbound);

// NOLINTBEGIN(bugprone-macro-parentheses): `jump` is a declarator
#define step_each_inbound(jump, target)                                                                                \
    for (struct inbound inbound_ = step_inbound(target); inbound_.to; inbound_.to = NULL)                              \
        for (struct step * jump; (jump = inbound_next(&inbound_));)
// NOLINTEND(bugprone-macro-parentheses)

static inline struct routine *step_routine(const struct step *step)
{
    return (struct routine *)((char *)(step - step->index) - offsetof(struct routine, steps));
}

static inline const struct arch *step_arch(const struct step *step)
{
    return step_routine(step)->flow->arch;
}

static inline uint64_t step_addr(const struct step *step)
{
    return step_routine(step)->start + step->offset;
}

static inline uint64_t step_end(const struct step *step)
{
    return step_addr(step) + step->length;
}

static inline uint64_t step_target(const struct step *step)
{
    return step_addr(step) + step->target_offset;
}

static inline struct code step_code(const struct step *step)
{
    return step ? (struct code){step_routine(step)->flow->binary, step_addr(step)} : (struct code){0};
}

static inline bool step_is_first(const struct step *step)
{
    return !step->index;
}

/** The next instruction in memory, within the routine. */
static inline struct step *step_after(struct step *step)
{
    return step->index + 1U < step_routine(step)->count ? step + 1 : NULL;
}

/** Whether the instruction after it in memory can follow it, after a call at the latest. */
static inline bool step_falls_through(const struct step *step)
{
    return step->flow != FLOW_JUMP && step->flow != FLOW_RETURN && step->flow != FLOW_STOP;
}

static inline bool step_is_direct_jump(const struct step *step)
{
    return (step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH) && !step->indirect;
}

/** Where a direct jump or branch goes within its routine; otherwise NULL. */
static inline struct step *step_inner_target(const struct step *step)
{
    return step_is_direct_jump(step) ? routine_step_at(step_routine(step), step_target(step)) : NULL;
}

/** Whether a step is reached only from the one before it, which always leads to it. */
static inline bool step_continues_block(const struct step *step)
{
    return !step_is_first(step) && !step->is_target && (step[-1].flow == FLOW_NEXT || step[-1].flow == FLOW_SYSCALL);
}
