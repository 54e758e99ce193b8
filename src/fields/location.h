/* DWARF location expressions, in the forms that say where a variable is without running the program. */
#pragma once

#include "fields/die.h"

enum location_kind {
    LOCATION_REGISTER, /* its value is `reg` + `offset` */
    /* For the rest it lies in memory, at `offset` from: */
    LOCATION_AT_REGISTER,
    LOCATION_AT_FRAME_BASE,
    LOCATION_AT_CFA,
    LOCATION_AT_ADDRESS,
    LOCATION_AT_THREAD_DATA,
};

struct location {
    enum location_kind kind;
    unsigned reg;
    int64_t offset;
    bool indirect;                     /* the memory holds the variable's address */
    uint64_t piece_offset, piece_size; /* the part of the variable that is there; the size is 0 for all of it */
};

struct location_reader {
    Dwarf_Attribute *attribute;
    Dwarf_Op *ops;
    size_t left;
    uint64_t piece_offset;
};

/** The next piece of the expression that is understood; false after the last. */
bool location_next(struct location_reader *reader, struct location *location);
