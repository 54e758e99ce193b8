/* C++ and Rust names as people read them: without parameters, and without Rust's hash. */
#pragma once

#include <stdbool.h>

static inline bool demangle_applies(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/** The caller frees. NULL if the name is not mangled. A suffix such as `@plt` is kept. */
char *demangle(const char *name);

/** The same with the parameters of a C++ function, which every clone of it shares. */
char *demangle_with_parameters(const char *name);
