/* Regular files in a .tar.gz, which is all that an archive needs. */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "base/cursor.h"

enum { TARBALL_LONGEST_NAME = 100 };

struct tarball_member {
    char name[TARBALL_LONGEST_NAME + 1];
    uint64_t size;
};

/** Adds one private file made of these pieces. Failures show when the stream is closed. */
void tarball_add(gzFile tarball, const char *name, const struct precip_bytes *pieces, size_t count);
void tarball_end(gzFile tarball);

enum tarball_step { TARBALL_MEMBER, TARBALL_END, TARBALL_DAMAGED };

/** The caller extracts each member before it asks for the next. */
enum tarball_step tarball_next(gzFile tarball, struct tarball_member *member);
/** Copies the member to `out`. False if the archive is damaged. */
bool tarball_extract(gzFile tarball, const struct tarball_member *member, FILE *out);
