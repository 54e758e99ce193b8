/* What the kernel that runs here tells of itself, each part read on first need. */
#pragma once

#include "binary/kallsyms.h"

struct running_kernel;

struct running_kernel *running_kernel_new(void);
void running_kernel_free(struct running_kernel *kernel);

struct build_id running_kernel_build_id(void);
/** `module` has no brackets. */
struct build_id running_module_build_id(const char *module, size_t length);

/** Much cheaper than the whole list. */
struct kernel_anchors running_kernel_anchors(void);

/** The kernel takes some 50 ms to list its symbols. This starts on them in another thread. */
void running_kernel_prefetch_symbols(struct running_kernel *kernel);
const struct kallsyms *running_kernel_symbols(struct running_kernel *kernel);

/** Whether /proc/kcore can be read. */
bool running_kernel_has_code(struct running_kernel *kernel);
/** From `addr` on, to the end of its function at least. `base` is where the kernel or the module starts. */
struct precip_bytes running_kernel_code(struct running_kernel *kernel, uint64_t base, uint64_t addr);
