#include "record/synthesize.h"

#include <glob.h>
#include <sys/mman.h>

#include "base/file.h"
#include "event/procfs.h"

/* The symbol by which readers relocate the kernel. arm64 does not list the usual one. */
#ifdef __aarch64__
#define KERNEL_ANCHOR "_stext"
#else
#define KERNEL_ANCHOR "_text"
#endif

enum {
    LINE_SIZE = 1024,
    MAX_SYMBOLS_BEFORE_TEXT = 4096, /* per-CPU variables come first */
    USUAL_KERNEL_TEXT_BYTES = 64 << 20,
};

/* Listing all symbols would take longer than a short recording does, and this one is among the first. */
static uint64_t kernel_text_start(void)
{
    precip_autofclose FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[LINE_SIZE];
    for (int i = 0; symbols && i < MAX_SYMBOLS_BEFORE_TEXT && fgets(line, sizeof(line), symbols); i++) {
        if (strstr(line, " " KERNEL_ANCHOR "\n"))
            return strtoull(line, NULL, 16);
    }
    return 0;
}

static uint64_t kernel_text_bytes(void)
{
    precip_autofclose FILE *regions = fopen("/proc/iomem", "re");
    char line[LINE_SIZE];
    while (regions && fgets(line, sizeof(line), regions)) {
        char *end;
        uint64_t first = strtoull(line, &end, 16), last = *end == '-' ? strtoull(end + 1, &end, 16) : 0;
        if (last > first && !strcmp(end, " : Kernel code\n"))
            return roundup(last - first, getpagesize());
    }
    return USUAL_KERNEL_TEXT_BYTES;
}

static struct precip_error *visit_kernel_mapping(const struct record_visitor *visitor, struct record_mmap mapping)
{
    mapping.executable = true;
    struct record record = {.type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL, .pid = -1, .mmap = mapping};
    return visitor->visit(visitor->context, &record);
}

/* Each line is: name, size, users, dependants, state, address. */
static struct precip_error *synthesize_modules(const struct record_visitor *visitor)
{
    precip_autofree char *modules = precip_read_text("/proc/modules");
    for (char *rest = modules, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
        precip_autofree char *path = precip_format("[%s]", name);
        struct record_mmap mapping = {.start = address ? strtoull(address, NULL, 16) : 0, .path = path};
        if (!mapping.start)
            continue;
        mapping.length = strtoull(line, NULL, 10);
        PRECIP_TRY(visit_kernel_mapping(visitor, mapping));
    }
    return NULL;
}

struct precip_error *synthesize_kernel(const struct record_visitor *visitor)
{
    uint64_t start = kernel_text_start();
    if (!start)
        return NULL;
    uint64_t length = kernel_text_bytes();
    PRECIP_TRY(visit_kernel_mapping(visitor, (struct record_mmap){.start = start,
                                                                  .length = MIN(length, UINT64_MAX - start),
                                                                  .file_offset = start,
                                                                  .path = "[kernel.kallsyms]" KERNEL_ANCHOR}));
    return synthesize_modules(visitor);
}

static struct precip_error *synthesize_name(const struct record_visitor *visitor, pid_t pid, pid_t tid)
{
    precip_autofree char *name = precip_read_text("/proc/%d/task/%d/comm", pid, tid);
    struct record record = {.type = PERF_RECORD_COMM, .pid = pid, .tid = tid, .comm = name};
    return name ? visitor->visit(visitor->context, &record) : NULL;
}

static struct precip_error *synthesize_mappings(const struct record_visitor *visitor, pid_t pid, char *maps,
                                                bool with_data)
{
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct precip_task_mapping found;
        if (!precip_procfs_parse_mapping(line, &found) || !(with_data || found.prot & PROT_EXEC))
            continue;
        bool executable = found.prot & PROT_EXEC;
        struct record record = {
            .type = PERF_RECORD_MMAP,
            .misc = PERF_RECORD_MISC_USER | (executable ? 0 : PERF_RECORD_MISC_MMAP_DATA),
            .pid = pid,
            .tid = pid,
            .mmap = {found.start, found.length, found.file_offset, *found.path ? found.path : "//anon",
                     .major = found.major, .minor = found.minor, .inode = found.inode, .prot = found.prot,
                     .flags = found.flags, .executable = executable},
        };
        PRECIP_TRY(visitor->visit(visitor->context, &record));
    }
    return NULL;
}

struct precip_error *synthesize_process(const struct record_visitor *visitor, pid_t pid, bool with_data)
{
    precip_scoped(precip_vec_fini) precip_pid_list tids = {0};
    precip_procfs_threads(pid, &tids);
    precip_vec_each (tid, &tids)
        PRECIP_TRY(synthesize_name(visitor, pid, *tid));
    /* A main thread that has ended before the others shows no mappings. */
    precip_vec_each (tid, &tids) {
        precip_autofree char *maps = precip_read_text("/proc/%d/task/%d/maps", pid, *tid);
        if (maps && *maps)
            return synthesize_mappings(visitor, pid, maps, with_data);
    }
    return NULL;
}

struct precip_error *synthesize_targets(const struct record_visitor *visitor, const struct targets *targets,
                                        bool with_data)
{
    precip_automap(struct { pid_t key; }) processes = {0};
    glob_t folders;
    if (targets->kind == TARGET_CPUS && !glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders)) {
        for (size_t i = 0; i < folders.gl_pathc; i++)
            precip_map_put(&processes, strtol(folders.gl_pathv[i] + strlen("/proc/"), NULL, 10), NULL);
        globfree(&folders);
    }
    for (size_t i = 0; targets->kind == TARGET_TASKS && i < targets->threads.len; i++)
        precip_map_put(&processes, targets->threads.items[i].thread.pid, NULL);
    precip_vec_each (process, &processes)
        PRECIP_TRY(synthesize_process(visitor, process->key, with_data));
    return NULL;
}
