/*
 * One piece of code that ran: an ELF file, the kernel, a module, the vdso or a process's JIT code. Each part is read
 * on first need, and what cannot be found gives an empty answer. Results live as long as the store. One thread only.
 *
 * An `addr` here is the binary's own address, as objdump prints it; the file offset where the file is not available.
 */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"
#include "base/error.h"
#include "perfdata/build_id.h"

struct binary;

/** An instruction, wherever it was mapped. `binary` is NULL, and `addr` the run-time address, outside all mappings. */
struct code {
    struct binary *binary;
    uint64_t addr;
};

enum binary_kind { BINARY_FILE, BINARY_KERNEL, BINARY_MODULE, BINARY_VDSO, BINARY_JIT, BINARY_DATA };

/** A function, or a variable. One without a name in the file is named after its address. */
struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* private to binary_symbol_name */
};

struct source_line {
    const char *file; /* NULL if unknown */
    uint32_t line;
};

struct inline_frame {
    const char *function; /* demangled */
    const char *raw_name;
    bool calls;              /* the code lies in a function inlined here; otherwise binary_line_at gives the line */
    struct source_line call; /* of that function */
};

/** Dense, from 0, within the store. */
uint32_t binary_index(const struct binary *binary);
enum binary_kind binary_kind(const struct binary *binary);
/** What lies at an address of JIT code changes without a new mapping. Accepts NULL. */
static inline bool binary_is_jit(const struct binary *binary)
{
    return binary && binary_kind(binary) == BINARY_JIT;
}
/** The kernel or a module. Accepts NULL. */
bool binary_is_kernel(const struct binary *binary);
/** Whether a package manager owns its path: every machine has its own file there, and none is rewritten in place. */
bool binary_is_system_file(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/** As in perf's dso column: `libc.so.6`, `[kernel.kallsyms]`, `[vdso]`. */
const char *binary_name(const struct binary *binary);
const struct build_id *binary_build_id(struct binary *binary);
/** NULL if unknown. */
const struct arch *binary_arch(struct binary *binary);
/** Why its code has no names, and the remedy; NULL if nothing is wrong. */
const char *binary_problem(struct binary *binary);

/** The bytes from `addr` to the end of their segment, as the file holds them. Serves read-only data too. */
struct precip_bytes binary_bytes(struct binary *binary, uint64_t addr);

/** The function that holds `addr`, PLT stubs included; never a neighbour. NULL if there is none. */
const struct symbol *binary_symbol_at(struct binary *binary, uint64_t addr);
/** All functions, by address, without overlaps. */
const struct symbol *binary_symbols(struct binary *binary, size_t *count);
const struct symbol *binary_variable_at(struct binary *binary, uint64_t addr);
/** False for a function that only its call frame information shows. */
bool binary_symbol_is_named(const struct symbol *symbol);
/** Demangled as perf does: without parameters or Rust's hash. */
const char *binary_symbol_name(struct binary *binary, const struct symbol *symbol);
const char *binary_symbol_raw_name(struct binary *binary, const struct symbol *symbol);
/** The name with its parameters, if it is a C++ function's; otherwise NULL. Equal ones are one pointer. */
const char *binary_signature(struct binary *binary, const char *raw_name);

/** The innermost source line. */
struct source_line binary_line_at(struct binary *binary, uint64_t addr);
/** The frames at `addr`, innermost first; the last is the function itself. Valid until the next call. */
const struct inline_frame *binary_frames_at(struct binary *binary, uint64_t addr, size_t *count);

/** NULL where there is none. The debug information may come from a separate file. */
Elf *binary_elf(struct binary *binary);
Dwarf *binary_dwarf(struct binary *binary);
/** The unit that describes `addr`: the split unit where the build has them. */
bool binary_unit_at(struct binary *binary, uint64_t addr, Dwarf_Die *unit);
/** The call frame rules at `addr`, from .eh_frame or .debug_frame. The caller frees the frame. */
Dwarf_Frame *binary_cfi_at(struct binary *binary, uint64_t addr);

/** In Go code, which may lack those rules: how far the stack pointer has moved since the entry. Otherwise -1. */
int32_t binary_go_frame_size(struct binary *binary, uint64_t addr);

/** Derived data kept on disk under the build id. `kind` includes a version. Missing or damaged gives no bytes. */
struct precip_bytes binary_cache_load(struct binary *binary, const char *kind);
void binary_cache_save(struct binary *binary, const char *kind, struct precip_bytes bytes);
