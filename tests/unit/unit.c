#include "unit.h"

#include "base/map.h"

void check_error(struct precip_error *error, int expected_code, const char *file, int line)
{
    int code = precip_error_code(error);
    if (code != expected_code)
        print_error("expected error %d, got %d: %s\n", expected_code, code, error ? precip_error_message(error) : "");
    precip_error_free(error);
    if (code != expected_code)
        _fail(file, line);
}

uint64_t seeded_random(uint64_t *seed)
{
    return precip_hash_mix(precip_hash_mix(0, ++*seed), 0);
}
