/* Tries places in turn for an ELF file of one build. Once a file is found, further tries do nothing. */
#pragma once

#include "binary/debuginfod.h"

struct search {
    struct binary *binary;
    struct build_id id; /* that the file must have, unless it is empty */
    bool (*accepts)(struct search *search, const struct elf_file *file);
    const char *root;       /* put before every path */
    struct elf_file *found; /* the store owns it */
    bool saw_other_build;
    uint32_t link_crc; /* from .gnu_debuglink */
};

bool search_accept_any(struct search *search, const struct elf_file *file);

/** Takes over `file`, which may be NULL. Only while nothing is found. */
void search_offer(struct search *search, struct elf_file *file);

__attribute__((format(printf, 2, 3))) void search_path(struct search *search, const char *format, ...);
/** Tries FOLDER/.build-id/xx/yyyy followed by `ending`. */
void search_build_id(struct search *search, const char *folder, const char *ending);
/** Changes the root. */
void search_perf_cache(struct search *search, const char *ending);
void search_servers(struct search *search, enum debuginfod_file which);

/** The root that --symfs gives, or "". */
const char *search_symfs(const struct binary *binary);
