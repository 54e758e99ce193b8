/* The sort keys of branch records. Those of a branch's two ends are the keys of code, applied there. */
#include "profile/keys_shared.h"

static uint64_t value_at(const struct sort_key *key, const struct key_input *input, uint64_t run_addr)
{
    struct names *names = input->profile->names;
    struct key_input end = *input;
    end.place = names_add_place(names, replayed_resolve(input->replayed, run_addr), false);
    end.frame = names_frames_at(names, end.place, false).items;
    return key->value(&end);
}

#define END_KEY(key, end, title, tagger)                                                                               \
    static uint64_t key##_##end##_value(const struct key_input *input)                                                 \
    {                                                                                                                  \
        return value_at(&key_##key, input, input->branch->end);                                                        \
    }                                                                                                                  \
    static const char *key##_##end##_text(struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX])          \
    {                                                                                                                  \
        return key_##key.text(profile, value, buffer);                                                                 \
    }                                                                                                                  \
    static const struct sort_key key_##key##_##end = {.name = #key "_" #end,                                           \
                                                      .heading = (title),                                              \
                                                      .needs_branch = true,                                            \
                                                      .value = key##_##end##_value,                                    \
                                                      .text = key##_##end##_text,                                      \
                                                      .tag = (tagger)}

static const char *symbol_tag(struct profile *profile, uint64_t value)
{
    return key_symbol.tag(profile, value);
}

END_KEY(dso, from, "Source Shared Object", NULL);
END_KEY(dso, to, "Target Shared Object", NULL);
END_KEY(symbol, from, "Source Symbol", symbol_tag);
END_KEY(symbol, to, "Target Symbol", symbol_tag);
END_KEY(srcline, from, "From Source:Line", NULL);
END_KEY(srcline, to, "To Source:Line", NULL);

static const char *answer_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                               __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    static const char *const answers[] = {"N", "Y", "N/A"};
    return answers[value];
}

#define FLAG_KEY(key, title, expression, show)                                                                         \
    static uint64_t key##_value(const struct key_input *input)                                                         \
    {                                                                                                                  \
        const struct perf_branch_entry *branch = input->branch;                                                        \
        return (expression);                                                                                           \
    }                                                                                                                  \
    static const struct sort_key key_##key = {                                                                         \
        .name = #key, .heading = (title), .needs_branch = true, .value = key##_value, .text = (show)}

enum { ANSWER_UNKNOWN = 2 };

FLAG_KEY(mispredict, "Branch Mispredicted", branch->mispred || branch->predicted ? branch->mispred : ANSWER_UNKNOWN,
         answer_text);
FLAG_KEY(in_tx, "Branch in transaction", branch->in_tx, answer_text);
FLAG_KEY(abort, "Transaction abort", branch->abort, answer_text);
FLAG_KEY(cycles, "Basic Block Cycles", branch->cycles, key_number_text);

const struct sort_key *const branch_keys[] = {
    &key_dso_from, &key_dso_to, &key_symbol_from, &key_symbol_to, &key_srcline_from, &key_srcline_to, &key_mispredict,
    &key_in_tx,    &key_abort,  &key_cycles,      NULL,
};
