/*
 * The kernel and its modules. With a vmlinux the kernel's own addresses are the file's; without, they are those of the
 * recording. A module's are offsets from where it was loaded.
 */
#pragma once

#include "binary/internal.h"

#define KEPT_KALLSYMS "kallsyms-1"

/** Gives the binary the running kernel's build id, if the recording has none and was made on this kernel. */
void kernel_identify(struct binary *binary);

uint64_t kernel_bias(struct binary *binary);
struct symbol_table kernel_functions(struct binary *binary);
struct precip_bytes kernel_bytes(struct binary *binary, uint64_t addr);
/** Its symbols from --kallsyms, the cache, the running kernel or perf's cache, at the addresses listed there. */
bool kernel_load_kallsyms(struct binary *binary, struct cache_entry *entry);
void kernel_keep(struct binary *binary);

/** `[snd_pcm]` for `snd-pcm.ko.xz`. */
const char *kernel_module_name(struct binary_store *store, const char *file_name);
