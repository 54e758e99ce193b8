#include "binary/jit.h"

#include "base/clock.h"
#include "base/file.h"

bool jit_is_code_mapping(const struct record *record)
{
    static const char *const anonymous[] = {"//anon", "[anon",  "/anon_hugepage", "/dev/zero",
                                            "/SYSV",  "[heap]", "[stack"};
    const struct record_mmap *mmap = &record->mmap;
    if (!mmap->executable || record_cpumode(record) == PERF_RECORD_MISC_KERNEL)
        return false;
    for (size_t i = 0; i < PRECIP_COUNT(anonymous); i++)
        if (starts_with(mmap->path, anonymous[i]))
            return true;
    return !*mmap->path || (starts_with(mmap->path, "/memfd:") && !mmap->build_id.size);
}

bool jit_is_dump_mapping(const struct record *record)
{
    return starts_with(basename(record->mmap.path), "jit-") && ends_with(record->mmap.path, ".dump");
}

/* Process ids come round again, and in containers at once, so `birth` is part of the identity. */
static struct binary *binary_of_process(struct binary_store *store, int32_t pid, uint64_t birth)
{
    struct identity identity = {store_format(store, "/tmp/perf-%d.map", pid), .version = birth, .kind = BINARY_JIT};
    struct binary *binary = store_binary(store, &identity);
    if (binary->jit)
        return binary;
    binary->name = store_format(store, "[JIT] tid %d", pid);
    binary->jit = precip_new(struct jit);
    binary->jit->pid = pid;
    if (store->options.live)
        jit_watch_start(binary);
    return binary;
}

struct binary *jit_binary(struct binary_store *store, const struct record *record)
{
    return binary_of_process(store, record->pid, precip_hash_mix(record->time_ns, record->mmap.start));
}

struct binary *jit_fork(struct binary *parent, int32_t child_pid)
{
    struct binary *child =
        binary_of_process(parent->store, child_pid, precip_hash_mix(parent->identity.version, parent->jit->pid));
    if (child->index > parent->index)
        child->jit->parent = parent;
    return child;
}

void jit_set_dump(struct binary *binary, const struct record *record)
{
    struct jit *jit = binary->jit;
    if (jit->dump_path)
        return;
    jit->dump_path = precip_string_intern(&binary->store->strings, record->mmap.path);
    /* A compiler maps its jitdump as it creates it, which ties the two clocks together. */
    jit->dump_opened_ns = binary->origin.monotonic_clock ? 0 : record->time_ns;
    if (jit->watch)
        jit_watch_dump(binary);
    else
        binary->parts_tried &= ~PART_FUNCTIONS;
}

void jit_fini(struct binary *binary)
{
    if (!binary->jit)
        return;
    jit_watch_stop(binary);
    precip_vec_each (table, &binary->jit->tables)
        jit_table_free(*table);
    precip_vec_fini(&binary->jit->tables);
    free(binary->jit);
}

/* Unless `log` has been found already. */
static void try_log(struct binary *binary, struct precip_bytes *log, const char *folder, const char *name)
{
    if (log->size || !folder)
        return;
    precip_autofree char *path = precip_format("%s%s", folder, name);
    precip_error_free(precip_map_file(path, log));
    cache_adopt_mapping(&binary->store->cache, *log);
}

struct cache_entry jit_find_logs(struct binary *binary)
{
    const struct jit *jit = binary->jit;
    struct cache_entry logs = {0};
    if (cache_load(&binary->store->cache, binary_cache_key(binary).hex, KEPT_JIT, &logs))
        return logs;
    /* The process may still be running, in a container. */
    precip_autofree char *its_root = binary->origin.this_machine ? precip_format("/proc/%d/root", jit->pid) : NULL;
    precip_autofree char *its_map = precip_format("/tmp/perf-%d.map", jit_inner_pid(jit->pid));
    try_log(binary, &logs.parts[JIT_MAP], binary->store->options.symfs, binary->path);
    try_log(binary, &logs.parts[JIT_MAP], "", binary->path);
    try_log(binary, &logs.parts[JIT_MAP], its_root, its_map);
    if (jit->dump_path) {
        try_log(binary, &logs.parts[JIT_DUMP], binary->store->options.symfs, jit->dump_path);
        try_log(binary, &logs.parts[JIT_DUMP], its_root, jit->dump_path);
        try_log(binary, &logs.parts[JIT_DUMP], "", jit->dump_path);
        try_log(binary, &logs.parts[JIT_DUMP], "./", basename(jit->dump_path));
    }
    return logs;
}

static void build_table(struct binary *binary, const struct cache_entry *logs)
{
    struct jit *jit = binary->jit;
    const struct precip_bytes *dates = &logs->parts[JIT_MAP_DATES];
    jit_functions functions = {0};
    jit_parse_dump(logs->parts[JIT_DUMP], jit->dump_opened_ns, &functions);
    /* A compiler that writes both says the same in each, and more in the jitdump. */
    if (!functions.len)
        jit_parse_map(logs->parts[JIT_MAP], (const struct jit_map_date *)dates->data,
                      dates->size / sizeof(struct jit_map_date), &functions);
    precip_vec_push(&jit->tables, jit_table_new(&functions));
    binary->problem = store_format(binary->store,
                                   "there is neither a jitdump nor %s; have the runtime write one, as with "
                                   "`node --perf-basic-prof`, `python -X perf` or `java -XX:+DumpPerfMapAtExit`",
                                   binary->path);
}

/* Old tables cannot be freed, so the pauses between readings grow. True if there is a new one. */
static bool reload(struct binary *binary)
{
    struct jit *jit = binary->jit;
    uint64_t now_ns = precip_now_ns();
    if (now_ns < jit->next_reload_ns)
        return false;
    struct cache_entry logs = jit_watch_map(binary);
    size_t size = logs.parts[JIT_MAP].size + logs.parts[JIT_DUMP].size;
    bool grown = size != jit->log_size || !jit->tables.len;
    if (grown) {
        build_table(binary, &logs);
        cache_adopt_mapping(&binary->store->cache, logs.parts[JIT_MAP]);
        cache_adopt_mapping(&binary->store->cache, logs.parts[JIT_DUMP]);
        jit->log_size = size;
        jit->reload_interval_ns += jit->reload_interval_ns / 4 + 50 * PRECIP_NS_PER_MS;
    } else {
        jit_watch_unmap(&logs);
    }
    jit->next_reload_ns = now_ns + jit->reload_interval_ns;
    return grown;
}

static const struct jit_table *current_table(struct binary *binary)
{
    if (binary_first_need(binary, PART_FUNCTIONS)) {
        if (binary->jit->watch) {
            reload(binary);
        } else {
            struct cache_entry logs = jit_find_logs(binary);
            build_table(binary, &logs);
        }
    }
    return *precip_vec_last(&binary->jit->tables);
}

struct code jit_resolve(struct binary *binary, uint64_t run_addr, uint64_t time_ns)
{
    uint64_t addr;
    for (struct binary *owner = binary; owner; owner = owner->jit->parent)
        if (jit_table_resolve(current_table(owner), run_addr, time_ns, &addr) ||
            (owner->jit->watch && reload(owner) && jit_table_resolve(current_table(owner), run_addr, time_ns, &addr)))
            return (struct code){owner, addr};
    return (struct code){binary, run_addr};
}

uint64_t jit_run_addr(struct binary *binary, uint64_t addr)
{
    uint64_t offset;
    const struct jit_function *function = jit_table_function_at(current_table(binary), addr, &offset);
    /* The end of a function is a return address where it ends in a call. */
    if (!function && (function = jit_table_function_at(current_table(binary), addr - 1, &offset)))
        offset++;
    return function ? function->run_addr + offset : addr;
}

struct symbol_table jit_symbols(struct binary *binary)
{
    return jit_table_symbols(current_table(binary));
}

const char *jit_symbol_name(struct binary *binary, const struct symbol *symbol)
{
    precip_vec_each (table, &binary->jit->tables) {
        struct symbol_table symbols = jit_table_symbols(*table);
        if (symbol_table_holds(&symbols, symbol))
            return pool_string(symbols.names, symbol->name);
    }
    return NULL;
}

struct precip_bytes jit_bytes(struct binary *binary, uint64_t addr)
{
    uint64_t offset;
    const struct jit_function *function = jit_table_function_at(current_table(binary), addr, &offset);
    if (!function || !function->code)
        return (struct precip_bytes){0};
    return (struct precip_bytes){function->code + offset, function->size - offset};
}

struct source_line jit_line_at(struct binary *binary, uint64_t addr)
{
    uint64_t offset;
    const struct jit_function *function = jit_table_function_at(current_table(binary), addr, &offset);
    return function ? jit_function_line(function, offset) : (struct source_line){0};
}
