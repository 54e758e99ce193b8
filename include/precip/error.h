/* Errors of libprecip. A call that can fail returns NULL on success, or an error that the caller frees. */
#ifndef PRECIP_ERROR_H
#define PRECIP_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

#define PRECIP_MUST_USE __attribute__((warn_unused_result))

struct precip_error;

/** `code` is a positive errno value; the message says what failed, on what, and what to try. Never returns NULL. */
__attribute__((format(printf, 2, 3), returns_nonnull)) struct precip_error *precip_error_new(int code,
                                                                                             const char *format, ...);

/** Accepts NULL. */
void precip_error_free(struct precip_error *error);

/** The errno value; 0 for NULL. */
int precip_error_code(const struct precip_error *error);

/** Lives as long as the error. */
const char *precip_error_message(const struct precip_error *error);

#ifdef __cplusplus
}
#endif

#endif
