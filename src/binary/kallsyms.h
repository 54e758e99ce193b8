/* Parses the text of /proc/kallsyms. */
#pragma once

#include "binary/symbol_table.h"

/** The symbols by which recordings say where the kernel was loaded. 0 where unknown. */
struct kernel_anchors {
    uint64_t text, stext;
};

struct kallsyms_line {
    uint64_t addr;
    const char *name;
    const char *module; /* with its brackets; "" for the kernel itself */
};

struct kallsyms {
    PRECIP_VEC(struct kallsyms_line) functions; /* none if the addresses are hidden */
    struct kernel_anchors anchors;
    char *text;
};

/** Takes over `text`, which came from malloc and may be NULL. */
struct kallsyms kallsyms_parse(char *text);
void kallsyms_fini(struct kallsyms *kallsyms);
