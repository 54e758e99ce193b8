/* Variables that release what they hold when they go out of scope. Do not `goto` past their declarations. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/** Lets `precip_auto(name) *p` call `name_free(p)` for a `struct name`. */
#define PRECIP_DEFINE_AUTO(name)                                                                                       \
    __attribute__((unused)) static inline void name##_cleanup(struct name **held)                                      \
    {                                                                                                                  \
        if (*held)                                                                                                     \
            name##_free(*held);                                                                                        \
    }
#define precip_auto(name) __attribute__((cleanup(name##_cleanup))) struct name

/** Calls `fini(&variable)` at the end of the scope. */
#define precip_scoped(fini) __attribute__((cleanup(fini)))

#define precip_autofree precip_scoped(precip_cleanup_memory)
#define precip_autoclose precip_scoped(precip_cleanup_fd)
#define precip_autofclose precip_scoped(precip_cleanup_file)

/** Hands ownership on: yields the pointer and leaves NULL behind. */
#define precip_move(held)                                                                                              \
    ({                                                                                                                 \
        __auto_type moved_ = *(held);                                                                                  \
        *(held) = NULL;                                                                                                \
        moved_;                                                                                                        \
    })

static inline int precip_move_fd(int *held)
{
    int fd = *held;
    *held = -1;
    return fd;
}

static inline void precip_cleanup_memory(void *held)
{
    free(*(void **)held);
}

static inline void precip_cleanup_fd(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void precip_cleanup_file(FILE **file)
{
    if (*file)
        fclose(*file);
}
