/* The sort keys of memory samples: what PEBS, IBS and SPE say about an access. */
#include <inttypes.h>

#include "perfdata/data_source.h"
#include "profile/keys_shared.h"

static bool always(__attribute__((unused)) const struct profile *profile)
{
    return true;
}

static const struct sample *sample_of(const struct key_input *input)
{
    return &input->replayed->record->sample;
}

static uint64_t intern(const struct key_input *input, const char *text)
{
    return (uintptr_t)names_intern(input->profile->names, text);
}

/* Different bits can mean the same, so these group by their words. */
#define DATA_SOURCE_KEY(key, title, part)                                                                              \
    static uint64_t key##_value(const struct key_input *input)                                                         \
    {                                                                                                                  \
        char words[DATA_SOURCE_TEXT_MAX];                                                                              \
        return intern(input, data_source_text(sample_of(input)->data_src, part, words));                               \
    }                                                                                                                  \
    static const struct sort_key key_##key = {                                                                         \
        .name = #key, .heading = (title), .needs_replay = always, .value = key##_value, .text = key_interned_text}

DATA_SOURCE_KEY(mem, "Memory access", DATA_SOURCE_LEVEL);
DATA_SOURCE_KEY(op, "Memory Op", DATA_SOURCE_OPERATION);
DATA_SOURCE_KEY(snoop, "Snoop", DATA_SOURCE_SNOOP);
DATA_SOURCE_KEY(tlb, "TLB access", DATA_SOURCE_TLB);
DATA_SOURCE_KEY(locked, "Locked", DATA_SOURCE_LOCK);
DATA_SOURCE_KEY(blocked, "Blocked", DATA_SOURCE_BLOCK);

#define FIELD_KEY(key, other_name, title, field, show)                                                                 \
    static uint64_t key##_value(const struct key_input *input)                                                         \
    {                                                                                                                  \
        return sample_of(input)->field;                                                                                \
    }                                                                                                                  \
    static const struct sort_key key_##key = {.name = #key,                                                            \
                                              .alias = (other_name),                                                   \
                                              .heading = (title),                                                      \
                                              .needs_replay = always,                                                  \
                                              .value = key##_value,                                                    \
                                              .text = (show)}

static const char *address_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                                char buffer[KEY_TEXT_MAX])
{
    snprintf(buffer, KEY_TEXT_MAX, "0x%016" PRIx64, value);
    return buffer;
}

FIELD_KEY(local_weight, NULL, "Local Weight", weight, key_number_text);
FIELD_KEY(weight, NULL, "Weight", weight, key_number_text);
FIELD_KEY(local_ins_lat, "ins_lat", "Local INSTR Latency", weight2, key_number_text);
FIELD_KEY(local_retire_lat, "retire_lat", "Local Retire Latency", weight3, key_number_text);
FIELD_KEY(data_page_size, NULL, "Data Page Size", data_page_size, key_number_text);
FIELD_KEY(code_page_size, NULL, "Code Page Size", code_page_size, key_number_text);
FIELD_KEY(phys_daddr, NULL, "Data Physical Address", phys_addr, address_text);

/* The variable and the offset in it, or else the run-time address. */
static uint64_t name_data(const struct key_input *input, uint64_t run_addr)
{
    char text[KEY_TEXT_MAX];
    struct code data = replayed_resolve(input->replayed, run_addr);
    const struct symbol *variable = data.binary ? binary_variable_at(data.binary, data.addr) : NULL;
    if (!variable)
        return intern(input, address_text(input->profile, run_addr, text));
    snprintf(text, sizeof(text), "%.*s+0x%" PRIx64, KEY_TEXT_MAX / 2, binary_symbol_name(data.binary, variable),
             data.addr - variable->start);
    return intern(input, text);
}

static uint64_t data_symbol_value(const struct key_input *input)
{
    return name_data(input, sample_of(input)->addr);
}

static const struct sort_key key_symbol_daddr = {.name = "symbol_daddr",
                                                 .heading = "Data Symbol",
                                                 .needs_replay = always,
                                                 .value = data_symbol_value,
                                                 .text = key_interned_text};

static uint64_t cache_line_value(const struct key_input *input)
{
    return name_data(input, sample_of(input)->addr / PRECIP_CACHE_LINE * PRECIP_CACHE_LINE);
}

static const struct sort_key key_dcacheline = {.name = "dcacheline",
                                               .heading = "Data Cacheline",
                                               .needs_replay = always,
                                               .value = cache_line_value,
                                               .text = key_interned_text};

static uint64_t data_object_value(const struct key_input *input)
{
    return intern(input, dso_name(replayed_resolve(input->replayed, sample_of(input)->addr).binary));
}

static const struct sort_key key_dso_daddr = {.name = "dso_daddr",
                                              .heading = "Data Object",
                                              .needs_replay = always,
                                              .value = data_object_value,
                                              .text = key_interned_text};

const struct sort_key *const memory_keys[] = {
    &key_mem,
    &key_op,
    &key_snoop,
    &key_tlb,
    &key_locked,
    &key_blocked,
    &key_local_weight,
    &key_weight,
    &key_local_ins_lat,
    &key_local_retire_lat,
    &key_symbol_daddr,
    &key_dcacheline,
    &key_dso_daddr,
    &key_phys_daddr,
    &key_data_page_size,
    &key_code_page_size,
    NULL,
};
