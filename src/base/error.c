#include "base/error.h"

#include <stdarg.h>
#include <string.h>

struct precip_error {
    int code;
    char *message;
};

static struct precip_error out_of_memory = {ENOMEM, "out of memory"};

struct precip_error *precip_error_nomem(void)
{
    return &out_of_memory;
}

__attribute__((format(printf, 3, 0))) static struct precip_error *compose(int code, const char *cause,
                                                                          const char *format, va_list args)
{
    precip_autofree char *what = NULL;
    precip_autofree struct precip_error *error = malloc(sizeof(*error));
    if (!error || vasprintf(&what, format, args) < 0 ||
        asprintf(&error->message, "%s%s%s", what, cause ? ": " : "", cause ? cause : "") < 0)
        return &out_of_memory;
    error->code = code;
    return precip_move(&error);
}

struct precip_error *precip_error_new(int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct precip_error *error = compose(code, NULL, format, args);
    va_end(args);
    return error;
}

struct precip_error *precip_error_errno(const char *format, ...)
{
    int code = errno;
    va_list args;
    va_start(args, format);
    struct precip_error *error = compose(code, strerror(code), format, args);
    va_end(args);
    return error;
}

struct precip_error *precip_error_wrap(struct precip_error *cause, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct precip_error *error = compose(cause->code, cause->message, format, args);
    va_end(args);
    precip_error_free(cause);
    return error;
}

void precip_error_free(struct precip_error *error)
{
    if (!error || error == &out_of_memory)
        return;
    free(error->message);
    free(error);
}

int precip_error_code(const struct precip_error *error)
{
    return error ? error->code : 0;
}

const char *precip_error_message(const struct precip_error *error)
{
    return error->message;
}

void precip_notice(const struct precip_notices *notices, const char *format, ...)
{
    if (!notices || !notices->say)
        return;
    precip_autofree char *line = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&line, format, args) >= 0)
        notices->say(notices->context, line);
    va_end(args);
}
