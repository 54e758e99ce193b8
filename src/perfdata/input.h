/* The open files behind a recording. They are read with pread, so one that shrinks meanwhile only ends early. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "perfdata/format.h"

struct input_file {
    int fd;
    uint64_t size;            /* when it was opened */
    struct file_section data; /* where its records lie */
};

struct input {
    char *name;                          /* for messages */
    PRECIP_VEC(struct input_file) files; /* the first holds the header; a --threads folder has more */
    uint64_t written_ns;
};

/** `path` is a file, a folder, a FIFO or "-". A pipe is copied to a nameless temporary file, so it can be reread. */
PRECIP_MUST_USE struct precip_error *input_open(struct input *input, const char *path);
PRECIP_MUST_USE struct precip_error *input_open_fd(struct input *input, int fd, const char *name);
void input_fini(struct input *input);

/** Reads the start of a file, and only then its size: a recorder updates the header after the data. -1 with errno. */
ssize_t input_read_start(struct input_file *file, void *into, size_t size);

/** False unless all of the section can be read. */
bool input_read(const struct input_file *file, struct file_section section, void *into);

/** The section as new memory, which the caller frees; NULL if the file does not hold it or it is past the limit. */
void *input_load_section(const struct input_file *file, struct file_section section);

enum { INPUT_MAX_SECTION = 256 << 20 };

/** Fails, saying what the bytes are instead, unless they start a perf.data. */
PRECIP_MUST_USE struct precip_error *input_check_magic(const char *name, const void *start, size_t size);
