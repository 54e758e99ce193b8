#include "profile/tally.h"

/* Spreads a short run of samples over the whole range of lots. It is its own inverse. */
enum { STRIDE = 7 };
_Static_assert(STRIDE *STRIDE % SKID_LOTS == 1, "weight_of_lot undoes the stride by taking it again");

void tallies_fini(struct tallies *tallies)
{
    precip_vec_fini(&tallies->list);
    precip_vec_fini(&tallies->first_of_place);
    precip_index_fini(&tallies->others);
    precip_map_fini(&tallies->portions);
    precip_arena_fini(&tallies->arena);
}

static uint32_t add_tally(struct tallies *tallies, const struct tally_key *key, uint64_t raw_addr)
{
    uint32_t id = tallies->list.len;
    /* Otherwise every tally of one sample would get the same lot. */
    uint8_t first_lot = precip_hash_mix(precip_hash_mix(0, raw_addr), id) % SKID_LOTS;
    precip_vec_push(&tallies->list, (struct tally){*key, .first_lot = first_lot});
    return id;
}

static bool has_key(const struct tallies *tallies, uint32_t id, const struct tally_key *key)
{
    return !memcmp(&tallies->list.items[id].key, key, sizeof(*key));
}

uint32_t tallies_intern(struct tallies *tallies, const struct tally_key *key, uint64_t raw_addr)
{
    if (key->raw >= tallies->first_of_place.len)
        precip_vec_extend(&tallies->first_of_place, key->raw + 1 - tallies->first_of_place.len);
    uint32_t *first = &tallies->first_of_place.items[key->raw];
    if (!*first)
        *first = add_tally(tallies, key, raw_addr) + 1;
    if (has_key(tallies, *first - 1, key))
        return *first - 1;
    uint32_t hash = precip_hash(key, sizeof(*key));
    precip_index_each (id, &tallies->others, hash)
        if (has_key(tallies, id, key))
            return id;
    precip_index_add(&tallies->others, hash, tallies->list.len);
    return add_tally(tallies, key, raw_addr);
}

unsigned tally_lot_at(const struct tally *tally, uint64_t turn)
{
    return (tally->first_lot + turn * STRIDE) % SKID_LOTS;
}

static struct weight weight_of_lot(const struct tally *tally, unsigned lot)
{
    unsigned first_turn = (lot + SKID_LOTS - tally->first_lot) * STRIDE % SKID_LOTS;
    uint64_t samples = tally->samples / SKID_LOTS + (first_turn < tally->samples % SKID_LOTS);
    if (!samples)
        return (struct weight){0};
    return (struct weight){samples, tally->period_by_lot ? tally->period_by_lot[lot] : samples * tally->period};
}

struct weight tally_weight_of_lots(const struct tally *tally, unsigned first, unsigned end)
{
    if (end - first == SKID_LOTS && !tally->period_by_lot)
        return (struct weight){tally->samples, tally->samples * tally->period};
    struct weight sum = {0};
    for (unsigned lot = first; lot < end; lot++)
        weight_add(&sum, weight_of_lot(tally, lot));
    return sum;
}

static void keep_periods_by_lot(struct tallies *tallies, struct tally *tally)
{
    uint64_t *periods = precip_arena_alloc(&tallies->arena, SKID_LOTS * sizeof(*periods));
    for (unsigned lot = 0; lot < SKID_LOTS; lot++)
        periods[lot] = weight_of_lot(tally, lot).period;
    tally->period_by_lot = periods;
}

void tally_add(struct tallies *tallies, struct tally *tally, uint64_t samples, uint64_t period)
{
    if (!tally->samples)
        tally->period = period;
    if (period != tally->period && !tally->period_by_lot)
        keep_periods_by_lot(tallies, tally);
    for (uint64_t turn = 0; tally->period_by_lot && turn < MIN(samples, SKID_LOTS); turn++)
        tally->period_by_lot[tally_lot_at(tally, tally->samples + turn)] += period * howmany(samples - turn, SKID_LOTS);
    tally->samples += samples;
}

/* Rounds at random, or the many counts of one sample would all vanish at once. */
static uint64_t scale(struct tallies *tallies, uint64_t count, double factor)
{
    double chance = (double)(precip_hash_mix(precip_hash_mix(0, ++tallies->seed), 0) >> 11) * 0x1p-53;
    return (uint64_t)((double)count * factor + chance);
}

void tallies_scale(struct tallies *tallies, double factor)
{
    precip_vec_each (tally, &tallies->list)
        tally->samples = scale(tallies, tally->samples, factor);
    precip_vec_each (portion, &tallies->portions) {
        uint64_t left = scale(tallies, portion->weight.samples, factor);
        portion->weight = (struct weight){left, portion->weight.period / MAX(portion->weight.samples, 1) * left};
    }
}
