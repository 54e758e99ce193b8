#include "binary/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/scope.h"
#include "base/vec.h"

enum {
    LONGEST_NAME = 64 << 10,   /* back references let a short name stand for an exponentially long one */
    LONGEST_MANGLED = 8 << 10, /* libiberty, which works on the stack, stops at 1 KiB unless told otherwise */
};

struct output {
    PRECIP_VEC(char) text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (output->text.len + size > LONGEST_NAME)
        longjmp(output->too_long, 1);
    precip_vec_append(&output->text, piece, size);
}

static bool run_demanglers(const char *mangled, int options, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    /* Rust's legacy names are valid C++ names too. */
    if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, output))
        return true;
    output->text.len = 0;
    return strlen(mangled) <= LONGEST_MANGLED &&
           cplus_demangle_v3_callback(mangled, DMGL_NO_RECURSE_LIMIT | options, append, output);
}

static char *demangle_as(const char *name, int options)
{
    if (!demangle_applies(name))
        return NULL;
    const char *suffix = strchrnul(name, '@');
    precip_autofree char *mangled = precip_format("%.*s", (int)(suffix - name), name);
    struct output output = {0};
    if (run_demanglers(mangled, options, &output))
        precip_vec_append(&output.text, suffix, strlen(suffix) + 1);
    else
        precip_vec_fini(&output.text);
    return output.text.items;
}

char *demangle(const char *name)
{
    return demangle_as(name, DMGL_NO_OPTS);
}

char *demangle_with_parameters(const char *name)
{
    char *whole = demangle_as(name, DMGL_PARAMS | DMGL_RET_DROP), *clone = whole ? strstr(whole, " [clone ") : NULL;
    if (clone)
        *clone = '\0';
    return whole;
}
