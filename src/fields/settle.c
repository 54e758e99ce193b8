/* What one sample adds: the data address, and from it the region and the element of an array. */
#include "fields/site.h"

enum {
    SKID_MAX = 4,                  /* instructions between the blamed one and the sample */
    RED_ZONE = 128,                /* bytes below the stack pointer that a function may use */
    MAIN_STACK_SIZE = 8 << 20,     /* nothing else is mapped this near above the main thread's stack pointer */
    THREAD_FRAMES_SIZE = 16 << 10, /* another thread's stack may lie right below an allocation */
};

static bool touches_data(const struct access_site *site)
{
    return site->access.outcome == ACCESS_TYPED || site->access.outcome > ACCESS_NO_CODE;
}

/* The registers that may have changed since the instruction began; all of them if the way from it is not known. */
static uint64_t regs_changed(const struct access_site *site, const struct access_evidence *evidence)
{
    struct step *step = site->step;
    if (evidence->ip == evidence->record->sample.ip)
        return step_insn(step)->interruptible ? 0 : step_insn(step)->regs_written;
    uint64_t changed = 0, last = evidence->prev - (evidence->ip - step_addr(step));
    for (int count = 0; step && count < SKID_MAX; count++, step = step_after(step)) {
        changed |= step_insn(step)->regs_written;
        if (step_addr(step) == last)
            return changed;
    }
    return UINT64_MAX;
}

/* The sampled registers, as far as they are those that the instruction started with. */
static void regs_before(const struct access_site *site, const struct access_evidence *evidence, struct regs *regs)
{
    const struct sample *sample = &evidence->record->sample;
    const struct insn *insn = step_insn(site->step);
    regs->known = 0;
    if (sample->intr_regs.mask)
        site->program->arch->load_regs(&sample->intr_regs, regs);
    else if (record_cpumode(evidence->record) == PERF_RECORD_MISC_USER)
        site->program->arch->load_regs(&sample->user_regs, regs);
    uint64_t changed = regs_changed(site, evidence);
    if (insn->memory.base_step && evidence->ip == evidence->prev && regs_has(regs, insn->memory.base)) {
        regs->value[insn->memory.base] -= insn->memory.base_step;
        changed &= ~reg_bit(insn->memory.base);
    }
    regs->known &= ~changed;
}

static uint64_t data_address(const struct access_site *site, const struct access_evidence *evidence,
                             const struct regs *regs)
{
    const struct memory_ref *memory = &step_insn(site->step)->memory;
    uint64_t address;
    if (evidence->record->sample.addr)
        return evidence->record->sample.addr;
    if (!memory_address(memory, regs, &address))
        return 0;
    return memory->base == REG_PC ? address + evidence->ip - step_addr(site->step) : address;
}

static void settle_index(struct fields *fields, const struct access_site *site, const struct regs *regs,
                         struct access *access)
{
    struct memory_ref indexing = step_insn(site->step)->memory;
    uint64_t distance;
    indexing.base = REG_NONE;
    indexing.displacement = 0;
    indexing.thread_local = false;
    if (indexing.index == REG_NONE || site->base.object.kind != VALUE_OBJECT ||
        !memory_address(&indexing, regs, &distance))
        return;
    struct referent referent = site->base;
    referent.object = value_add(referent.object, value_at(VALUE_NUMBER, (int64_t)distance));
    /* A variable's extent is known, so an address outside it is in another. */
    if (referent.region != REGION_UNKNOWN && (uint64_t)referent.object.offset >= referent.object.type->size)
        return;
    struct part part = referent_part(&referent, access->size, site->usage);
    if (part.fit >= (access->field ? FIT_LOOSE : FIT_EXACT))
        fields_name_part(fields, &part, access);
}

/* An array of bytes may be an arena for objects of any type, so only an exact fit names what the flow could not. */
static bool settle_global(struct fields *fields, const struct access_site *site, struct code data,
                          struct access *access)
{
    const struct symbol *symbol = data.binary ? binary_variable_at(data.binary, data.addr) : NULL;
    if (!symbol)
        return false;
    const char *name = binary_symbol_name(data.binary, symbol);
    /* The constant of `table[c - 'a']` may lie in another variable altogether. */
    if (access->is_open && access->name && access->name != name)
        fields_name_part(fields, &(struct part){.outcome = ACCESS_UNKNOWN_INDEX}, access);
    access->region = REGION_GLOBAL;
    access->name = name;
    struct program *program = access->position < 0 ? fields_program(fields, data.binary) : NULL;
    if (program) {
        struct referent referent = program_referent(program, value_at(VALUE_STATIC, (int64_t)data.addr));
        struct part part = referent_part(&referent, access->size, site->usage);
        if (part.fit >= FIT_EXACT && (!access->field || access->field->type == part.root))
            fields_name_part(fields, &part, access);
    }
    return true;
}

static bool is_near_stack(const struct access_site *site, const struct record *record, const struct regs *regs,
                          uint64_t address)
{
    unsigned reg = site->program->arch->stack_pointer;
    uint64_t reach = record->pid == record->tid ? MAIN_STACK_SIZE : THREAD_FRAMES_SIZE;
    return regs_has(regs, reg) && address - (regs->value[reg] - RED_ZONE) < reach;
}

/* Recordings seldom list data mappings, but a binary's variables lie at a fixed distance from its code. */
static bool settle_any_global(struct fields *fields, const struct access_site *site,
                              const struct access_evidence *evidence, struct access *access)
{
    enum { NEAREST = 2 };
    struct code own = {site->program->catalog.binary, access->address - (evidence->ip - step_addr(site->step))};
    if (settle_global(fields, site, own, access))
        return true;
    size_t count = space_mapping_count(evidence->space);
    size_t after = count ? precip_upper_bound(space_mapping(evidence->space, 0), count, start, access->address) : 0;
    for (size_t i = after; i-- && after - i <= NEAREST;) {
        const struct mapping *mapping = space_mapping(evidence->space, i);
        if (!mapping->executable || binary_kind(mapping->binary) != BINARY_FILE)
            continue;
        uint64_t start = mapping->start;
        struct code other = space_resolve(evidence->space, start, evidence->record->time_ns);
        other.addr += access->address - start;
        return settle_global(fields, site, other, access);
    }
    return false;
}

static void settle_region(struct fields *fields, const struct access_site *site, const struct access_evidence *evidence,
                          const struct regs *regs, struct access *access)
{
    if (settle_any_global(fields, site, evidence, access) || access->region != REGION_UNKNOWN)
        return;
    const struct mapping *mapping = space_mapping_at(evidence->space, access->address);
    const char *path = mapping ? binary_path(mapping->binary) : "";
    if (is_near_stack(site, evidence->record, regs, access->address) || !strcmp(path, "[stack]")) {
        access->region = REGION_STACK;
    } else if (path[0] == '/' && path[1] != '/') {
        access->region = REGION_FILE;
        access->name = binary_name(mapping->binary);
    } else {
        access->region = REGION_HEAP;
    }
}

/* A load often overwrites its index, but the start of the array lies in the same region as its elements. */
static void settle_by_base(struct fields *fields, const struct access_site *site,
                           const struct access_evidence *evidence, const struct regs *regs, struct access *access)
{
    struct memory_ref unindexed = step_insn(site->step)->memory;
    struct access start = *access;
    unindexed.index = REG_NONE;
    if (!memory_address(&unindexed, regs, &start.address))
        return;
    settle_region(fields, site, evidence, regs, &start);
    access->region = start.region;
    access->name = start.name;
}

struct access fields_settle(struct fields *fields, const struct access_site *site,
                            const struct access_evidence *evidence)
{
    struct access access = site->access;
    struct regs regs;
    if (!touches_data(site))
        return access;
    regs_before(site, evidence, &regs);
    if (access.position < 0)
        settle_index(fields, site, &regs, &access);
    access.address = data_address(site, evidence, &regs);
    if (access.region == REGION_STACK || access.region == REGION_THREAD_LOCAL)
        return access;
    if (access.address)
        settle_region(fields, site, evidence, &regs, &access);
    else if (access.region == REGION_UNKNOWN && site->base.object.kind == VALUE_OBJECT)
        settle_by_base(fields, site, evidence, &regs, &access);
    return access;
}
