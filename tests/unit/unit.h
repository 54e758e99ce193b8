/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/** Declares a test whose state is unused. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/** Skips the test and says why. */
#define skip_because(...) (print_message("skipped: " __VA_ARGS__), print_message("\n"), skip())

#define assert_ok(call) check_error((call), 0, __FILE__, __LINE__)
#define assert_fails(call, code) check_error((call), (code), __FILE__, __LINE__)
void check_error(struct precip_error *error, int expected_code, const char *file, int line);

/** The next number of a repeatable sequence. */
uint64_t seeded_random(uint64_t *seed);
