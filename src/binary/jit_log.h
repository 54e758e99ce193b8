/* The two ways in which a JIT compiler says what it has compiled: a perf map, and a jitdump. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

/** Its pointers are into the parsed bytes. */
struct jit_function {
    uint64_t run_addr, time_ns;
    uint32_t size, name_size;
    const char *name;
    const uint8_t *code;        /* `size` bytes, or NULL */
    struct precip_cursor lines; /* its JIT_CODE_DEBUG_INFO record, if it has one */
    uint8_t line_shift;         /* what the compiler added to the addresses in it */
};

typedef PRECIP_VEC(struct jit_function) jit_functions;

/** The lines of a perf map from `offset` on were written at about this time. */
struct jit_map_date {
    uint64_t offset, time_ns;
};

/** Lines that are not `START SIZE NAME`, in hex, are passed over. Without dates, every line has time 0. */
void jit_parse_map(struct precip_bytes text, const struct jit_map_date *dates, size_t date_count, jit_functions *found);

/**
 * Reads up to the first damaged record. `opened_ns`, unless 0, is when the file was made by another clock, to which
 * the times are converted.
 */
void jit_parse_dump(struct precip_bytes dump, uint64_t opened_ns, jit_functions *found);

struct source_line jit_function_line(const struct jit_function *function, uint64_t offset);
