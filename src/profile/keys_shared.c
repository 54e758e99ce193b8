#include "profile/keys_shared.h"

#include <inttypes.h>

const char *key_interned_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                              __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    return (const char *)value;
}

const char *key_number_text(__attribute__((unused)) struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX])
{
    snprintf(buffer, KEY_TEXT_MAX, "%" PRIu64, value);
    return buffer;
}

struct code replayed_resolve(const struct replayed *sample, uint64_t run_addr)
{
    struct code code = space_resolve(sample->user_space, run_addr, sample->record->time_ns);
    return code.binary ? code : space_resolve(sample->kernel_space, run_addr, sample->record->time_ns);
}
