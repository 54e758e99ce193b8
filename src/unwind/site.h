/* What the unwinder knows of each address that it has met. Private to the unwinder. */
#pragma once

#include "unwind/rule.h"

/** How a frame came to hold this address. */
enum arrival {
    ARRIVED_BY_INTERRUPT,
    ARRIVED_BY_DIRECT_CALL,
    ARRIVED_BY_INDIRECT_CALL,
    ARRIVED_BY_SIGNAL,  /* a handler returns here */
    ARRIVED_UNCHECKED,  /* the code cannot be read */
    ARRIVED_AT_ENTRY,   /* no call: a function's address, as at the bottom of a coroutine's stack */
    ARRIVED_BY_MISTAKE, /* not a return address at all */
};

struct site {
    struct site_key {
        struct binary *binary;
        uint64_t addr_and_kind;
    } key;
    /* All that most frames need of the rule: the CFA, the return address and the frame pointer. */
    struct gait {
        int32_t cfa_offset;
        int16_t pc_offset, fp_offset; /* from the CFA; `fp_offset` is 0 if the register keeps its value */
        bool is_plain, from_fp;
    } gait;
    uint32_t likely_caller; /* the position of the site that followed last time */
    struct rule rule;
    uint8_t arrival;         /* enum arrival */
    uint8_t callee_forwards; /* enum truth: of a direct call, found on first need */
};

struct sites {
    const struct arch *arch;
    PRECIP_MAP(struct site) known;
    struct precip_arena arena;
    bool frozen; /* nothing new is worked out: an address that was not met before sets `missed` */
    bool missed;
};

void sites_fini(struct sites *sites);

/** `interrupted` tells a pc from a return address. Valid until the next call. */
const struct site *sites_get(struct sites *sites, struct code code, bool interrupted);
const struct site *sites_find_caller(struct sites *sites, const struct site *callee, struct code code);

/** The same for a return address in the frame that called `callee`'s, which is mostly the same as last time. */
static inline const struct site *sites_get_caller(struct sites *sites, const struct site *callee, struct code code)
{
    const struct site *likely = &sites->known.items[callee->likely_caller];
    if (likely->key.binary == code.binary && likely->key.addr_and_kind == code.addr << 1)
        return likely;
    return sites_find_caller(sites, callee, code);
}

/** Whether the call that returns here can have gone to generated code, by itself or through a tail call. */
bool sites_may_call_generated(struct sites *sites, struct code return_address);
