/* A recording and what names its code, in one .tar.gz: the recording first, then entries for the other cache. */
#pragma once

#include "binary/store.h"

struct archive_contents {
    const char *recording;
    struct binary *const *binaries;
    size_t binary_count;
    bool without_debug_files;
};

/** `packed` is set to the number of binaries that could be included. The others are named in notices. */
PRECIP_MUST_USE struct precip_error *archive_pack(const char *path, const struct archive_contents *contents,
                                                  size_t *packed);

/**
 * Puts the entries into the cache and the recording at `*recording`, or if that is NULL into the current folder under
 * its own name, to which `*recording` is then set. The caller frees it.
 */
PRECIP_MUST_USE struct precip_error *archive_unpack(const char *path, bool overwrite, char **recording);
