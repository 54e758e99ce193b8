/* Finds the observation of a sample. */
#include "skid/observe.h"

#include "skid/arrival.h"
#include "skid/branches.h"
#include "skid/examine.h"
#include "skid/question.h"

static struct skid_site *site_of(struct skid *skid, struct skid_site **ring, const struct skid_evidence *evidence)
{
    struct skid_site *site = *ring;
    while (site && site->event != evidence->event)
        site = site->sibling == *ring ? NULL : site->sibling;
    if (site)
        return site;
    site = precip_arena_alloc(&skid->arena, sizeof(*site));
    *site = (struct skid_site){*ring ? (*ring)->raw : evidence->raw,
                               .sibling = *ring ? (*ring)->sibling : site,
                               .usual = NO_OBSERVATION,
                               .unmoved = NO_OBSERVATION,
                               .event = evidence->event,
                               .treatment = evidence->treatment};
    *(*ring ? &(*ring)->sibling : ring) = site;
    return site;
}

static observation_id add_id(struct skid *skid, struct skid_site *site, struct observation *seen)
{
    precip_vec_push(&skid->observed, (struct observed){.site = site, .observation = seen});
    return skid->observed.len - 1;
}

/** An arrival's first few observations are found in its list, and the rest through a map. */
static observation_id intern(struct skid *skid, const struct observation_key *key)
{
    enum { LISTED = 4 };
    struct observation **link = &key->arrival->observations;
    size_t passed = 0;
    for (; *link && passed < LISTED; passed++, link = &(*link)->next_of_arrival)
        if (!memcmp(&(*link)->key, key, sizeof(*key)))
            return (*link)->id;
    if (passed == LISTED) {
        bool is_new;
        struct observation_entry *entry = precip_map_put(&skid->late_observations, *key, &is_new);
        if (!is_new)
            return entry->id;
        entry->id = skid->observed.len;
    }
    struct observation *seen = precip_arena_alloc(&skid->arena, sizeof(*seen));
    *seen = (struct observation){*key, *link, add_id(skid, key->arrival->key.site, seen), .how = HOW_RAW};
    *link = seen;
    return seen->id;
}

/** Whether a sample at this address can be told from another only by a chain of frame pointers, if at all. */
static bool is_lean(const struct skid *skid, const struct skid_evidence *evidence)
{
    uint64_t rich = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK;
    return !(skid->recording->events.items[evidence->event].attr.sample_type & rich) && !evidence->caller_is_unwound;
}

/** Code that the samples do not need is left to the solve. */
static void meet(struct skid *skid, struct skid_site *site, const struct skid_evidence *evidence)
{
    site->usual = add_id(skid, site, NULL);
    if ((site->treatment != TREAT_INTERRUPT && site->treatment != TREAT_ONE_BACK) || !examine_later(skid, site))
        return;
    bool has_chain = skid->recording->events.items[site->event].attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    site->has_evidence = !is_lean(skid, evidence);
    site->is_chained = !site->has_evidence && has_chain && site->is_entry;
}

static struct code resolve(const struct skid_evidence *evidence, uint64_t run_addr)
{
    struct code code =
        run_addr ? space_resolve(evidence->space, run_addr, evidence->record->time_ns) : (struct code){0};
    return code.binary ? code : (struct code){0};
}

/** A chain whose call leads to this very function has skipped no frame, unless the function calls itself. */
static bool is_own_call(struct step *call, const struct step *entry, const struct witness *witness)
{
    struct routine *routine = step_routine(entry);
    if (!(call->indirect ? witness && witness_target(witness, step_target_register(call)) == witness->ip
                         : call_leads_to(call, routine)))
        return false;
    const struct link *link = flow_transfers_to(routine->flow, routine->start);
    while (link && step_routine(link->from) != routine)
        link = link->next;
    return !link;
}

/** `is_sure` says that `caller` is the entry's own return address, and not one from a chain. `witness` may be NULL. */
static void note_caller(struct skid *skid, struct arrival_key *key, struct code caller, bool is_sure,
                        const struct witness *witness)
{
    struct step *call = arrival_call_before(skid, caller);
    if (is_sure || (call && is_own_call(call, key->site->step, witness)))
        key->call = call;
    else
        key->outer_call = call;
    key->uncalled = is_sure && !call && caller.binary && binary_bytes(caller.binary, caller.addr).size;
}

static struct arrival *arrival_for(struct skid *skid, const struct arrival_key *key)
{
    bool is_keyed = key->recorded || key->call || key->outer_call || key->uncalled;
    return is_keyed ? arrival_of(skid, key) : &arrival_junction(skid, key->site)->arrival;
}

static struct skid_sighting observe_chained(struct skid *skid, struct skid_site *site,
                                            const struct skid_evidence *evidence)
{
    struct skid_sighting sighting = {site->usual, .differs_from = EVIDENCE_NONE};
    struct chained_key key = {site, resolve(evidence, evidence->caller)};
    if (!binary_is_jit(key.caller.binary))
        question_ask(skid, &sighting, (struct question){site, .kind = ASK_CHAIN});
    if (key.caller.binary) {
        bool is_new;
        struct chained *chained = precip_map_put(&skid->chained, key, &is_new);
        sighting.observation = chained->id = is_new ? add_id(skid, site, NULL) : chained->id;
    }
    return sighting;
}

bool observe_next_chained(struct skid *skid)
{
    if (skid->chained_done == skid->chained.len)
        return false;
    const struct chained *chained = &skid->chained.items[skid->chained_done];
    struct arrival_key key = {.site = chained->key.site};
    if (!key.site->examined)
        return false;
    skid->chained_done++;
    if (!key.site->is_entry)
        return true;
    note_caller(skid, &key, chained->key.caller, false, NULL);
    struct arrival *arrival = arrival_for(skid, &key);
    observation_id id = intern(skid, &(struct observation_key){arrival, .fits = arrival->fits_blindly});
    skid->observed.items[chained->id].observation = skid->observed.items[id].observation;
    return true;
}

static bool was_restarted(const struct witness *witness)
{
    return witness_has(witness, REG_FLAGS) && (witness_reg(witness, REG_FLAGS) & witness->layout->arch->flags.resume);
}

/** None are asked where the answer to one would not tell which is next, as a return address does at an entry. */
static void ask_questions(struct skid *skid, struct skid_sighting *sighting, const struct arrival *arrival,
                          struct question question)
{
    const struct skid_site *site = arrival->key.site;
    bool shows_next = site->is_return || site->next_reg != REG_NONE;
    if (shows_next && (site->is_entry || arrival->sieve))
        return;
    question.kind = site->is_entry ? ASK_CALLER : site->is_return ? ASK_RETURN_ADDRESS : ASK_REGISTER;
    if (site->is_entry || shows_next)
        question_ask(skid, sighting, question);
    if (arrival->sieve)
        question_ask(skid, sighting, (struct question){arrival->sieve, question.arch, .kind = ASK_SIEVE});
}

static struct skid_sighting look_closely(struct skid *skid, struct skid_site *site,
                                         const struct skid_evidence *evidence, const struct witness *witness)
{
    const struct record *record = evidence->record;
    uint64_t returns_to = question_return_address(record, witness, evidence->caller_is_unwound ? evidence->caller : 0);
    struct arrival_key way = {
        site, .recorded = record->sample.branch_count ? branches_previous(skid, evidence, site->step) : NULL};
    struct code caller = {0};
    if (site->is_entry && !way.recorded) {
        caller = resolve(evidence, returns_to ?: evidence->caller);
        note_caller(skid, &way, caller, returns_to, witness);
    }
    struct arrival *arrival = arrival_for(skid, &way);
    struct observation_key key = {arrival, .fits = arrival->fits_blindly, .restarted = was_restarted(witness)};
    if (witness->values && arrival->sieve) {
        key.has_regs = true;
        key.fits = sieve_apply(arrival->sieve, witness);
    }
    /* A sample on a return or an indirect jump also shows where it is about to go, which the code does not. */
    key.next = resolve(evidence, site->is_return ? returns_to : witness_target(witness, site->next_reg));
    struct skid_sighting sighting = {intern(skid, &key), .differs_from = EVIDENCE_NONE};
    /* An address of JIT code says too little as an answer. */
    if (!record->sample.branch_count && !key.restarted && !binary_is_jit(caller.binary) &&
        !binary_is_jit(key.next.binary))
        ask_questions(skid, &sighting, arrival,
                      (struct question){site, witness->layout->arch, .reg = site->next_reg,
                                        .caller_is_unwound = evidence->caller_is_unwound});
    return sighting;
}

void skid_expect(struct skid *skid, struct skid_site **cached, const struct skid_evidence *evidence)
{
    struct skid_site *site = site_of(skid, cached, evidence);
    if (site->usual == NO_OBSERVATION)
        meet(skid, site, evidence);
}

struct skid_sighting skid_observe(struct skid *skid, struct skid_site **cached, const struct skid_evidence *evidence)
{
    struct skid_site *site = site_of(skid, cached, evidence);
    const struct record *record = evidence->record;
    if (record->misc & PERF_RECORD_MISC_EXACT_IP) {
        if (site->unmoved == NO_OBSERVATION)
            site->unmoved = add_id(skid, site, NULL);
        return (struct skid_sighting){site->unmoved, .differs_from = EVIDENCE_UNREAD};
    }
    if (site->usual == NO_OBSERVATION)
        meet(skid, site, evidence);
    if (site->is_chained)
        return observe_chained(skid, site, evidence);
    if (site->has_evidence && !site->examined)
        examine_listed(skid);
    if (!site->has_evidence || !site->step)
        return (struct skid_sighting){site->usual, .differs_from = EVIDENCE_UNREAD};
    struct witness witness = witness_of(&skid->layout, skid->flows.items[binary_index(site->raw.binary)]->arch, record);
    bool reads_regs = site->next_reg != REG_NONE || site->has_sieve;
    if (site->is_entry || site->is_return || record->sample.branch_count || (reads_regs && witness.values) ||
        was_restarted(&witness))
        return look_closely(skid, site, evidence, &witness);
    return (struct skid_sighting){site->usual, .differs_from = reads_regs ? EVIDENCE_REGS : EVIDENCE_SPECIAL};
}

struct flag_watch skid_flag_watch(const struct recording *recording)
{
    const struct arch *arch = arch_of_recording(recording->arch);
    return arch ? (struct flag_watch){arch->sample_flags_bit, arch->flags.resume} : (struct flag_watch){0};
}
