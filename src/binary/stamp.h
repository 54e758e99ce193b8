/*
 * A file that is rewritten in place keeps its inode, which is all that a recording has of one without a build id. So
 * the recorder stamps each mapping with the file's size and time, in the half of the inode's generation that the
 * kernel leaves empty.
 */
#pragma once

#include "binary/elf_file.h"

/** A stamp that no file has. */
#define STAMP_OF_LOST_FILE (UINT64_C(0x70) << 56)

uint64_t stamp_of(const struct elf_file *file);

/** 0 if the generation carries none, as in perf's recordings. */
uint64_t stamp_in(uint64_t generation);

/** When the file that `then` describes was last changed in place; 0 if it was not, or `path` names another. */
uint64_t file_rewritten_at(const char *path, const struct stat *then);

/** Whether `path` names this inode, and it was changed after a time on the monotonic clock. */
bool file_rewritten_since(const char *path, uint64_t inode, uint64_t monotonic_ns);
