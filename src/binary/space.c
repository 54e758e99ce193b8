#include "binary/jit.h"
#include "binary/locate.h"

enum { RECENT_SLOTS = 16, RECENT_SHIFT = 18 };

struct space {
    struct binary_store *store;
    PRECIP_VEC(struct mapping) mappings; /* by address, without overlaps */
    struct binary *jit;                  /* of this process, once it has any */
    /* Where an address near this one was last found. Only a guess, so changes need not clear it. */
    uint32_t recent[RECENT_SLOTS];
    uint32_t recent_by_binary[RECENT_SLOTS];
};

struct space *space_new(struct binary_store *store)
{
    struct space *space = precip_new(struct space);
    space->store = store;
    return space;
}

struct space *space_clone(const struct space *parent, int32_t child_pid)
{
    struct space *space = space_new(parent->store);
    precip_vec_append(&space->mappings, parent->mappings.items, parent->mappings.len);
    if (!parent->jit)
        return space;
    space->jit = jit_fork(parent->jit, child_pid);
    precip_vec_each (mapping, &space->mappings)
        if (mapping->binary == parent->jit)
            mapping->binary = space->jit;
    return space;
}

void space_free(struct space *space)
{
    if (!space)
        return;
    precip_vec_fini(&space->mappings);
    free(space);
}

/* Puts `mapping` in place of what it overlaps. One without a binary only unmaps. */
static void replace_range(struct space *space, struct mapping mapping)
{
    const struct mapping *all = space->mappings.items;
    size_t first = precip_upper_bound(all, space->mappings.len, end, mapping.start);
    size_t after = precip_upper_bound(all, space->mappings.len, start, mapping.end - 1);
    struct mapping pieces[3];
    size_t count = 0;
    if (first < after && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    if (mapping.binary)
        pieces[count++] = mapping;
    if (first < after && all[after - 1].end > mapping.end) {
        pieces[count] = all[after - 1];
        pieces[count].file_offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    memcpy(precip_vec_splice(&space->mappings, first, after - first, count), pieces, count * sizeof(*pieces));
}

static struct mapping mapping_over(uint64_t start, uint64_t length)
{
    return (struct mapping){.start = start, .end = start + MIN(length, UINT64_MAX - start), .executable = true};
}

static struct binary *mapped_binary(struct space *space, const struct record *record)
{
    bool is_code = jit_is_code_mapping(record), is_dump = jit_is_dump_mapping(record);
    if ((is_code || is_dump) && !space->jit)
        space->jit = jit_binary(space->store, record);
    if (is_dump)
        jit_set_dump(space->jit, record);
    return is_code ? space->jit : store_mapped_binary(space->store, record);
}

void space_apply(struct space *space, const struct record *record)
{
    struct mapping mapping = {0};
    if (record->type == PERF_RECORD_KSYMBOL) {
        mapping = mapping_over(record->ksymbol.start, record->ksymbol.length);
        if (!record->ksymbol.removed)
            mapping.binary = store_ksymbol_binary(space->store, record);
    } else if (record->type == PERF_RECORD_MMAP) {
        mapping = mapping_over(record->mmap.start, record->mmap.length);
        mapping.file_offset = record->mmap.file_offset;
        mapping.executable = record->mmap.executable;
        mapping.binary = mapped_binary(space, record);
    }
    if (mapping.start < mapping.end)
        replace_range(space, mapping);
}

static inline bool holds(const struct mapping *mapping, uint64_t run_addr)
{
    return run_addr - mapping->start < mapping->end - mapping->start;
}

static inline struct mapping *find(struct space *space, uint64_t run_addr)
{
    uint32_t *recent = &space->recent[(run_addr >> RECENT_SHIFT) % RECENT_SLOTS];
    struct mapping *all = space->mappings.items;
    if (*recent < space->mappings.len && holds(&all[*recent], run_addr))
        return &all[*recent];
    size_t after = precip_upper_bound(all, space->mappings.len, start, run_addr);
    if (!after || !holds(&all[after - 1], run_addr))
        return NULL;
    *recent = after - 1;
    return &all[after - 1];
}

const struct mapping *space_mapping_at(struct space *space, uint64_t run_addr)
{
    return find(space, run_addr);
}

size_t space_mapping_count(const struct space *space)
{
    return space->mappings.len;
}

const struct mapping *space_mapping(const struct space *space, size_t index)
{
    return &space->mappings.items[index];
}

/* Works out the bias, which opens the file. Mappings of one file go in order, as each is a hint for the next. */
static void bind(struct space *space, struct mapping *wanted)
{
    struct mapping *mapping = wanted;
    while (mapping > space->mappings.items && !mapping->bound && mapping[-1].binary == wanted->binary)
        mapping--;
    for (const struct mapping *previous = NULL; mapping <= wanted; previous = mapping++) {
        if (!mapping->bound)
            mapping->bias = binary_bias(mapping->binary, mapping, previous);
        mapping->bound = true;
    }
}

struct code space_resolve(struct space *space, uint64_t run_addr, uint64_t time_ns)
{
    struct mapping *mapping = find(space, run_addr);
    if (!mapping)
        return (struct code){NULL, run_addr};
    if (!mapping->bound) {
        if (mapping->binary == space->jit)
            return jit_resolve(space->jit, run_addr, time_ns);
        bind(space, mapping);
    }
    return (struct code){mapping->binary, run_addr + mapping->bias};
}

static bool maps(const struct mapping *mapping, struct code code)
{
    return mapping->binary == code.binary && mapping->bound && holds(mapping, code.addr - mapping->bias);
}

static uint64_t search_run_addr(struct space *space, struct code code, uint32_t *found)
{
    const struct mapping *loaded = NULL;
    precip_vec_each (mapping, &space->mappings) {
        if (mapping->binary != code.binary)
            continue;
        bind(space, mapping);
        *found = mapping - space->mappings.items;
        if (maps(mapping, code))
            return code.addr - mapping->bias;
        if (mapping->executable)
            loaded = mapping;
    }
    /* Data mappings are seldom recorded, but they keep their distance from the code. */
    const GElf_Phdr *segment = loaded && code.binary->file ? elf_file_segment_at(code.binary->file, code.addr) : NULL;
    return segment && !(segment->p_flags & PF_X) ? code.addr - loaded->bias : 0;
}

uint64_t space_run_addr(struct space *space, struct code code)
{
    if (!code.binary)
        return code.addr;
    if (code.binary->jit) {
        uint64_t run_addr = jit_run_addr(code.binary, code.addr);
        return space->jit && run_addr <= INT64_MAX ? run_addr : 0;
    }
    uint32_t *recent = &space->recent_by_binary[code.binary->index % RECENT_SLOTS];
    if (*recent < space->mappings.len && maps(&space->mappings.items[*recent], code))
        return code.addr - space->mappings.items[*recent].bias;
    return search_run_addr(space, code, recent);
}
