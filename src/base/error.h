#pragma once

#include <errno.h>

#include "base/scope.h"
#include "precip/error.h"

PRECIP_DEFINE_AUTO(precip_error)

/** Returns the error of `call`, if any, from the enclosing function. */
#define PRECIP_TRY(call)                                                                                               \
    do {                                                                                                               \
        struct precip_error *tried_ = (call);                                                                          \
        if (tried_)                                                                                                    \
            return tried_;                                                                                             \
    } while (0)

/** An error from errno: "<message>: <strerror>". */
__attribute__((format(printf, 1, 2), returns_nonnull)) struct precip_error *precip_error_errno(const char *format, ...);

/** Frees `cause` and returns "<message>: <cause>" with its code. */
__attribute__((format(printf, 2, 3), returns_nonnull)) struct precip_error *
precip_error_wrap(struct precip_error *cause, const char *format, ...);

__attribute__((returns_nonnull)) struct precip_error *precip_error_nomem(void);

/** Where a layer that may not print sends a line meant for the user. A zeroed one drops it. */
struct precip_notices {
    void (*say)(void *context, const char *line);
    void *context;
};

__attribute__((format(printf, 2, 3))) void precip_notice(const struct precip_notices *notices, const char *format, ...);
