/* Files as the project uses them: small ones read whole, large ones mapped, outputs that appear only when complete. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/** Opens for reading. A FIFO, device or folder fails with EINVAL and is not opened. Returns -1 with errno set. */
int precip_open_regular(const char *path);

/** A regular, procfs or sysfs file, NUL-terminated and without its last newline. The caller frees. NULL with errno. */
__attribute__((format(printf, 1, 2))) char *precip_read_text(const char *path_format, ...);

/** The integer that a procfs or sysfs file holds, or `fallback`. */
__attribute__((format(printf, 2, 3))) long long precip_read_number(long long fallback, const char *path_format, ...);

/** Maps a regular file read-only. An empty file gives no bytes. */
PRECIP_MUST_USE struct precip_error *precip_map_file(const char *path, struct precip_bytes *bytes);
void precip_unmap_file(struct precip_bytes *bytes);

/** Writes all of it or returns false with errno set. */
bool precip_write_all(int fd, const void *data, size_t size);

/** An output that takes its name only when it is committed. A path that names a pipe or device is written directly. */
struct precip_draft {
    FILE *file;
    char *path, *temporary;
};

/** `mode` is narrowed by the umask. */
PRECIP_MUST_USE struct precip_error *precip_draft_open(struct precip_draft *draft, const char *path, mode_t mode);
PRECIP_MUST_USE struct precip_error *precip_draft_commit(struct precip_draft *draft);

/** Discards what was not committed. */
void precip_draft_fini(struct precip_draft *draft);
