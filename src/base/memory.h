/*
 * Allocation that does not return when memory runs out. The profiler uses it throughout; libprecip, which lives in
 * other people's programs, uses malloc and precip_vec_try_reserve, and reports precip_error_nomem().
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <sys/param.h>

enum { PRECIP_CACHE_LINE = 64, PRECIP_HUGE_PAGE = 2 << 20 };

#define PRECIP_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** -1, 0 or 1, for sort callbacks. */
#define PRECIP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Aborts, unless the program defines its own. */
_Noreturn void precip_out_of_memory(void);

/** Zeroed. */
__attribute__((malloc, returns_nonnull)) void *precip_alloc(size_t count, size_t size);
#define precip_new(type) ((type *)precip_alloc(1, sizeof(type)))

__attribute__((malloc, returns_nonnull)) char *precip_strdup(const char *text);
__attribute__((malloc, returns_nonnull, format(printf, 1, 2))) char *precip_format(const char *format, ...);
__attribute__((malloc, returns_nonnull, format(printf, 1, 0))) char *precip_vformat(const char *format, va_list args);
