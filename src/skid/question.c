#include "skid/question.h"

uint64_t question_return_address(const struct record *record, const struct witness *witness, uint64_t unwound_caller)
{
    unsigned link_register = witness->layout->arch->link_register;
    uint64_t word;
    if (witness_has(witness, link_register))
        return witness_target(witness, link_register);
    if (link_register == REG_NONE && record_cpumode(record) == PERF_RECORD_MISC_USER &&
        record->sample.stack.size >= sizeof(word) && (witness->values || !record->sample.user_regs.mask)) {
        memcpy(&word, record->sample.stack.data, sizeof(word));
        return word;
    }
    return unwound_caller;
}

void question_ask(struct skid *skid, struct skid_sighting *sighting, struct question question)
{
    question_id id = precip_map_intern(&skid->questions, question.key, NULL);
    skid->questions.items[id] = question;
    sighting->questions[sighting->question_count++] = id;
}

uint64_t skid_answer(struct skid *skid, question_id question, const struct record *record, uint64_t caller)
{
    const struct question *asked = &skid->questions.items[question];
    if (asked->kind == ASK_CHAIN)
        return caller;
    struct witness witness = witness_of(&skid->layout, asked->arch, record);
    if (asked->kind == ASK_SIEVE)
        return witness.values ? sieve_apply(asked->key, &witness) : SKID_NO_ANSWER;
    if (asked->kind == ASK_REGISTER)
        return witness_target(&witness, asked->reg);
    uint64_t address = question_return_address(record, &witness, asked->caller_is_unwound ? caller : 0);
    /* At an entry, a chain of frame pointers stands in for a missing return address. */
    return address || asked->kind == ASK_RETURN_ADDRESS ? address : SKID_NO_ANSWER;
}

void skid_prefetch_question(const struct skid *skid, question_id question)
{
    enum { FIRST_TESTS = 4 * PRECIP_CACHE_LINE };
    const struct question *asked = &skid->questions.items[question];
    for (size_t at = 0; asked->kind == ASK_SIEVE && at < FIRST_TESTS; at += PRECIP_CACHE_LINE)
        __builtin_prefetch((const char *)asked->key + at);
}
