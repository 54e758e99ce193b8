/* A function as an array of instructions. Millions may be read, so each takes only 16 bytes. */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"

enum {
    ROUTINE_OFFSET_BITS = 22, /* what lies further into a function is not read */
    CHUNK_BYTES = 32,
    NOTES_A_PAGE = 256,
};

struct step {
    INSN_TRAITS;
    uint64_t length : 4;
    uint64_t index : ROUTINE_OFFSET_BITS;  /* in its routine */
    uint64_t offset : ROUTINE_OFFSET_BITS; /* from the routine's start */
    uint64_t is_target : 1;                /* of a jump in its routine, or of one that has been linked */
    uint64_t from_afar : 1;                /* one of those jumps is in another routine */
    uint64_t has_links : 1;                /* its notes list those jumps */
    uint64_t has_table : 1;                /* an indirect jump that is linked to all its targets */
    uint64_t labelled : 1;                 /* a jump table or a table of labels names it */
    uint64_t sampled : 1;                  /* its notes have sites */
    int32_t target_offset;                 /* from the instruction; valid only for a direct branch, jump or call */
    uint32_t notes;                        /* their place among the flow's; 0 for none */
};

struct link {
    struct step *from;
    struct link *next;
};

struct step_notes {
    struct link *inbound;
    const struct insn *insn;
    /* The correction's own. */
    struct skid_site *sites;
    float frequency;
    uint32_t frequency_stamp; /* for which solve and event */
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

/** A direct jump within a routine. Few of their targets are ever asked about, so they become links only then. */
struct inner_jump {
    uint32_t step;
    uint32_t earlier; /* to the same chunk; 0 for none */
};

/** A function, a `.cold` part of one, or the code between two functions. */
struct routine {
    struct steps returns;
    struct steps exits;          /* direct jumps and branches to other routines */
    struct steps indirect_jumps; /* with a table or without */
    struct steps indirect_calls, direct_calls;
    const struct symbol *symbol; /* NULL between functions */
    const char *name;            /* NULL until routine_name */
    bool linked, opened;
    bool near_stall; /* it, or a function that it calls, has a stall whose samples may spill */
    uint32_t count;
    const struct inner_jump *jumps; /* from 1 */
    const struct chunk *chunks;
    struct flow *flow;
    uint64_t start, end;
    struct precip_bytes bytes; /* from `start` to the end of its segment */
    struct step steps[];
};

/** The routines of one binary that have been read; see flow.h. */
struct flow {
    struct binary *binary;
    const struct arch *arch;
    PRECIP_VEC(struct step_notes *) note_pages;
    uint32_t note_count;
    uint32_t first_stamp; /* of the correction's current solve */
    PRECIP_MAP(struct flow_routine {
        uint64_t key; /* its start */
        struct routine *routine;
    }) routines;
    PRECIP_MAP(struct flow_entry {
        uint64_t key;
        struct link *from;
    }) entries;
    struct sweeper *sweeper;      /* its arena holds all that is known of the code */
    struct routine *recent[4096]; /* by address */
};

/** The instruction of this routine that holds `addr`, or that starts there. NULL if there is none, or no routine. */
struct step *routine_step_around(struct routine *routine, uint64_t addr);
struct step *routine_step_at(struct routine *routine, uint64_t addr);

/** As in the symbol table; "" between functions. */
const char *routine_name(struct routine *routine);

/** Whether the routine is only a jump through a table that the dynamic linker fills. */
bool routine_is_stub(const struct routine *routine);

static inline bool routine_holds(const struct routine *routine, uint64_t addr)
{
    return addr >= routine->start && addr < routine->end;
}

/** Made on first need. */
struct step_notes *step_notes(struct step *step);

const struct insn *step_insn(struct step *step);

/** The live instruction that runs into this one without a jump: a call counts, dead padding does not. May be NULL. */
struct step *step_fallen_from(struct step *step);

/** Adds `from` to the front of a list, unless it is there already. */
void link_push(struct link **list, struct step *from);

/** The jumps to it that are known so far, newest first. */
struct link *step_inbound(struct step *step);

/** Records that `from` can jump to `to`. */
void step_link(struct step *from, struct step *to);

static inline struct routine *step_routine(const struct step *step)
{
    return (struct routine *)((char *)(step - step->index) - offsetof(struct routine, steps));
}

static inline const struct arch *step_arch(const struct step *step)
{
    return step_routine(step)->flow->arch;
}

/** Of a step that has them. */
static inline struct step_notes *step_known_notes(const struct step *step)
{
    return &step_routine(step)->flow->note_pages.items[step->notes / NOTES_A_PAGE][step->notes % NOTES_A_PAGE];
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

/** Whether a step is reached only from the one before it, which always leads to it. */
static inline bool step_continues_block(const struct step *step)
{
    return !step_is_first(step) && !step->is_target && (step[-1].flow == FLOW_NEXT || step[-1].flow == FLOW_SYSCALL);
}
