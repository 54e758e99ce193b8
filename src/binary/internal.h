/* What the files of this folder share. */
#pragma once

#include <pthread.h>

#include "binary/elf_file.h"
#include "binary/kallsyms.h"
#include "binary/scan.h"
#include "binary/space.h"
#include "binary/symbol_table.h"

/** Where and when a recording was made. */
struct origin {
    const char *arch_name, *hostname, *os_release; /* "" if unknown */
    bool this_machine, other_machine;              /* both false if the recording does not say */
    bool monotonic_clock;
    uint64_t written_ns; /* wall clock; 0 if unknown */
};

/** What a recording says of a binary. Compared as bytes. */
struct identity {
    const char *path; /* interned */
    uint64_t device, inode, generation;
    uint64_t start, length; /* of kernel code; for the kernel itself `start` is where its reference symbol was */
    uint64_t version;       /* tells apart what the rest does not: processes' JIT code, files rewritten in place */
    struct build_id build_id;
    uint8_t kind; /* enum binary_kind */
    bool is_32_bit;
    uint8_t unused;
};

/** The parts of a binary that are read on first need. */
enum binary_part {
    PART_FILE = 1 << 0,
    PART_DEBUG_FILE = 1 << 1,
    PART_FUNCTIONS = 1 << 2,
    PART_VARIABLES = 1 << 3,
    PART_DWARF = 1 << 4,
    PART_UNITS = 1 << 5,
    PART_CFI = 1 << 6,
    PART_GO = 1 << 7,
    PART_KEPT = 1 << 8,
    PART_KERNEL_BIAS = 1 << 9,
    PART_KERNEL_MEMORY = 1 << 10,
    PART_SERVED_FILE = 1 << 11,
};

struct binary {
    struct binary_store *store;
    uint32_t index;
    unsigned parts_tried;
    struct identity identity;
    struct origin origin;
    const char *path, *name;
    struct build_id build_id;
    int32_t pid; /* of a process that mapped it */
    const char *problem;
    struct elf_file *file, *debug_file, *shared_file; /* the store owns them; the first two may be the same */
    struct symbol_table functions, variables;
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *eh_frame;
    struct unit_index *units;
    struct go_table *go;
    struct jit *jit;
    uint64_t kernel_bias;
    bool is_in_memory; /* kernel code that /proc/kcore still holds */
};

enum { RECENT_FUNCTIONS = 4096 };

struct binary_store {
    struct binary_options options;
    struct origin origin;
    struct cache cache;
    struct precip_strings strings;
    PRECIP_MAP(struct {
        struct identity key;
        struct binary *binary;
    }) by_identity;
    PRECIP_VEC(struct binary *) binaries;
    PRECIP_VEC(struct elf_file *) files;
    PRECIP_MAP(struct {
        const char *key;
        const char *plain;
    }) demangled;
    PRECIP_VEC(struct inline_frame) frames;
    PRECIP_VEC(struct binary *) watched_jits;
    bool keeps_jit_logs;
    bool has_rebuilt_binary;       /* one that is not the system's has been replaced at its path */
    PRECIP_VEC(pthread_t) copiers; /* of large files into the cache */
    struct sources *sources;
    struct running_kernel *kernel;
    struct kallsyms given_kallsyms;
    struct debuginfod *debuginfod;
    uint32_t recent_functions[RECENT_FUNCTIONS]; /* by address: positions in whichever table was searched */
};

/** True the first time that it is asked for this part. */
static inline bool binary_first_need(struct binary *binary, enum binary_part part)
{
    /* It writes only then, so that several threads may ask for a part that is there. */
    if (binary->parts_tried & part)
        return false;
    binary->parts_tried |= part;
    return true;
}

/** The binary with this identity, which is added if it is new. */
struct binary *store_binary(struct binary_store *store, const struct identity *identity);
/** The binary that an MMAP record names, unless that is JIT code. */
struct binary *store_mapped_binary(struct binary_store *store, const struct record *record);
struct binary *store_ksymbol_binary(struct binary_store *store, const struct record *record);
/** Makes the file live as long as the store. Accepts NULL. */
struct elf_file *store_own_file(struct binary_store *store, struct elf_file *file);
/** An interned string. */
__attribute__((format(printf, 2, 3))) const char *store_format(struct binary_store *store, const char *format, ...);
/** `name` must live as long as the store. */
const char *store_demangle(struct binary_store *store, const char *name);

void sources_free(struct sources *sources);

/** Its folder in the cache: the build id, or else a hash of its identity. */
struct build_id_text binary_cache_key(const struct binary *binary);
/** The same from what the recording says alone, which is all that another machine has. */
struct build_id_text binary_recorded_key(const struct binary *binary);
/** Derived tables. An entry made from other files, as before debug information was installed, is not found. */
bool binary_load_tables(struct binary *binary, const char *kind, struct cache_entry *entry);
void binary_save_tables(struct binary *binary, const char *kind, const struct cache_entry *entry);

/** What to add to a run-time address in the mapping to get the binary's own. `neighbour` may be NULL. */
uint64_t binary_bias(struct binary *binary, const struct mapping *mapping, const struct mapping *neighbour);
