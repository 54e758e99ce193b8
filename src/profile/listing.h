/* A function's instructions with their source lines, jumps and samples. Text, JSON, the TUI and HTML draw from it. */
#pragma once

#include "profile/heat.h"

struct type;

enum { LISTING_LANES = 5, LISTING_NO_INSN = UINT32_MAX, LISTING_WHOLE = UINT32_MAX };

/** In the order of perf's --percent-type. Local shares are of the function, global ones of the event. */
enum percent_type { PERCENT_LOCAL_PERIOD, PERCENT_GLOBAL_PERIOD, PERCENT_LOCAL_HITS, PERCENT_GLOBAL_HITS };

/** Where the lines of jump arrows leave one cell of the margin. Lane 0 is nearest to the instructions. */
enum lane_cell { LANE_UP = 1, LANE_DOWN = 2, LANE_INWARD = 4, LANE_OUTWARD = 8 };

struct listing_insn {
    uint64_t addr;
    const char *text; /* with its target named; not yet safe for a terminal; "" where the code is not available */
    struct source_line source;
    struct weight blamed, recorded;
    const struct move *origins; /* of the samples that were moved here, heaviest first */
    uint32_t origin_count;
    uint32_t skipped_before; /* instructions left out between the one before and this one */
    enum insn_flow flow;
    uint64_t target_addr; /* of a direct jump or call; 0 for none */
    uint32_t target;      /* the index of that instruction, or LISTING_NO_INSN */
    int8_t lane;          /* of its own arrow; -1 if it has none, or the arrow found no room */
    bool ends_arrow;
    uint8_t lanes[LISTING_LANES]; /* enum lane_cell */
    const char *field;            /* that a sampled instruction touches, as in "struct order.price"; or NULL */
    const struct type *type;      /* that holds the field */
};

/** The samples of one source line. */
struct listing_line {
    struct source_line source;
    struct weight blamed, recorded;
};

struct listing_options {
    /** How many instructions to keep on either side of one with samples: 0 or more, or LISTING_WHOLE. */
    uint32_t context;
    bool source, fields; /* each needs the debug information */
};

/** It borrows the heat and the function. */
struct listing {
    const struct heat *heat;
    const struct hot_function *function;
    PRECIP_VEC(struct listing_insn) insns; /* by address */
    uint32_t skipped_after;
    PRECIP_VEC(uint32_t) hottest;          /* indexes of the instructions that are blamed, heaviest first */
    PRECIP_VEC(struct listing_line) lines; /* those with samples, heaviest first */
    unsigned lanes_used;
    const char *problem; /* why the code cannot be shown, so that only sampled addresses are listed; or NULL */
    struct precip_arena arena;
};

struct listing *listing_build(const struct heat *heat, const struct hot_function *function,
                              const struct listing_options *options);
void listing_free(struct listing *listing);
PRECIP_DEFINE_AUTO(listing)

struct listing_shares {
    double percent, raw_percent;
    double margin; /* half the 95% interval of `percent`, in points */
};

struct listing_shares listing_shares(const struct listing *listing, struct weight blamed, struct weight recorded,
                                     enum percent_type type);
