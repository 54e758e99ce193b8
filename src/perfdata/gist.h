/* The little of a sample that counting it needs. Most samples of a large file are never seen as more than that. */
#pragma once

#include "perfdata/recording.h"

/** What a sample holds besides its address that may tell it from others there. Each level includes those before. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_REGS,
    EVIDENCE_SPECIAL, /* branch records, or a watched flag that is set */
    EVIDENCE_UNREAD,  /* the record is no plain sample, and nothing else in its gist is valid */
};

enum { GIST_PERIOD_BITS = 30 };

struct gist {
    uint64_t ip;
    int32_t pid, tid;
    uint32_t kind; /* the event, above the record's `misc` */
    uint32_t evidence : 2;
    uint32_t period : GIST_PERIOD_BITS; /* a sample with a longer one counts as unread */
};

static inline uint16_t gist_event(uint32_t kind)
{
    return kind >> 16;
}

/** Flags that make a sample special. Zeroed for none. */
struct flag_watch {
    uint64_t reg; /* its bit in a mask of sampled registers */
    uint64_t flags;
};

static inline bool flag_watch_fires(struct flag_watch watch, const struct sample_regs *regs)
{
    uint64_t before = watch.reg - 1;
    if (!(regs->mask & watch.reg))
        return false;
    /* Recorders nearly always ask for all the registers before it, and counting bits may be a call. */
    size_t slot = ~regs->mask & before ? __builtin_popcountll(regs->mask & before) : __builtin_ctzll(watch.reg);
    return regs->values[slot] & watch.flags;
}

static inline struct gist gist_of(const struct record *record, struct flag_watch watch)
{
    const struct sample *sample = &record->sample;
    struct sample_regs regs = record_regs(record);
    enum evidence evidence = sample->branch_count || flag_watch_fires(watch, &regs) ? EVIDENCE_SPECIAL
                             : regs.mask                                            ? EVIDENCE_REGS
                                                                                    : EVIDENCE_NONE;
    return (struct gist){sample->ip, record->pid,   record->tid, record->event << 16 | record->misc,
                         evidence,   sample->period};
}

/** One for each of the aligned, native records. Any thread may call it. */
void recording_read_gists(const struct recording *recording, struct flag_watch watch,
                          const struct perf_event_header *const *records, size_t count, struct gist *gists);
