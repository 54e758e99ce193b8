#include "fields/scene.h"

#include "fields/cast.h"

static struct referent unknown_referent(enum access_outcome why, enum data_region region)
{
    return (struct referent){value_unknown(why), region, NULL};
}

static struct referent stack_referent(const struct scene *scene, struct value address)
{
    for (size_t i = scene->block->bindings.len; i--;) {
        const struct binding *binding = scene->block->bindings.items[i];
        if (binding->in_register || !binding_covers(binding, scene->addr))
            continue;
        struct value base = binding->reg == REG_NONE ? value_at(VALUE_STACK, 0) : scene->state->regs[binding->reg];
        uint64_t offset = (uint64_t)address.offset - (uint64_t)base.offset - (uint64_t)binding->offset;
        if (base.kind == VALUE_STACK && base.origin == address.origin && !base.stride && offset < binding->size) {
            struct value within = {VALUE_NUMBER, .is_pair = address.is_pair, .offset = (int64_t)offset,
                                   .stride = address.stride};
            return (struct referent){value_add(binding->value, within), REGION_STACK, NULL};
        }
    }
    return unknown_referent(ACCESS_UNNAMED_STACK, REGION_STACK);
}

/* `address` counts from the start of the variable's symbol. */
static struct referent named_referent(const struct catalog_variable *variable, struct value address,
                                      enum data_region region, const char *name)
{
    if (!variable)
        return (struct referent){value_unknown(ACCESS_UNNAMED_STATIC), region, name};
    address.kind = VALUE_OBJECT;
    address.type = variable->type;
    address.offset += (int64_t)variable->piece_offset;
    return (struct referent){address, region, name};
}

static struct referent thread_referent(struct program *program, struct value address)
{
    struct catalog *catalog = &program->catalog;
    const struct thread_symbol *symbol = linkage_thread_symbol(&program->linkage, catalog->binary, address.offset);
    if (!symbol)
        return unknown_referent(ACCESS_UNNAMED_STATIC, REGION_THREAD_LOCAL);
    address.offset -= (int64_t)symbol->start;
    const struct catalog_variable *variable = catalog_thread_local(catalog, symbol->start, symbol->name);
    const char *name = variable ? dwarf_diename((Dwarf_Die[]){variable->die}) : symbol->name;
    return named_referent(variable, address, REGION_THREAD_LOCAL, name);
}

struct referent program_referent(struct program *program, struct value address)
{
    struct binary *binary = program->catalog.binary;
    const struct symbol *symbol = binary_variable_at(binary, address.offset);
    if (!symbol)
        return unknown_referent(ACCESS_UNNAMED_STATIC, REGION_GLOBAL);
    address.offset -= (int64_t)symbol->start;
    const struct catalog_variable *variable =
        catalog_global(&program->catalog, symbol->start, binary_symbol_raw_name(binary, symbol));
    return named_referent(variable, address, REGION_GLOBAL, binary_symbol_name(binary, symbol));
}

struct referent scene_referent(const struct scene *scene, struct value address)
{
    struct program *program = scene->body->program;
    switch (address.kind) {
    case VALUE_OBJECT:
        return (struct referent){.object = address};
    case VALUE_STACK:
        return stack_referent(scene, address);
    case VALUE_THREAD:
        return thread_referent(program, address);
    case VALUE_STATIC:
        return program_referent(program, address);
    default:
        if (program->linkage.is_fixed && binary_variable_at(program->catalog.binary, address.offset))
            return program_referent(program, value_add(value_at(VALUE_STATIC, 0), address));
        if (program->linkage.is_fixed && address.kind == VALUE_NUMBER &&
            binary_bytes(program->catalog.binary, address.offset).size)
            return unknown_referent(ACCESS_UNNAMED_STATIC, REGION_GLOBAL);
        return unknown_referent(address.kind == VALUE_UNKNOWN ? address.why : ACCESS_NO_VARIABLE, REGION_UNKNOWN);
    }
}

/* Addresses of different variables have only their types in common. */
struct value scene_join(const struct scene *scene, struct value a, struct value b)
{
    if (a.kind <= VALUE_UNKNOWN || b.kind <= VALUE_UNKNOWN || (a.kind == VALUE_OBJECT && b.kind == VALUE_OBJECT) ||
        value_is_null(a) || value_is_null(b) || value_equal(&a, &b))
        return value_join(a, b);
    struct value first = scene_referent(scene, a).object, second = scene_referent(scene, b).object;
    bool are_objects = first.kind == VALUE_OBJECT && second.kind == VALUE_OBJECT;
    bool same_variable = a.kind == b.kind && (uint64_t)a.offset - first.offset == (uint64_t)b.offset - second.offset;
    return are_objects && !same_variable && (a.kind != b.kind || (!a.stride && !b.stride)) ? value_join(first, second)
                                                                                           : value_join(a, b);
}

struct value scene_read(const struct scene *scene, unsigned reg)
{
    if (reg >= REG_GENERAL)
        return value_unknown(ACCESS_NO_VARIABLE);
    struct value *value = &scene->state->regs[reg];
    if (!value->origin && (value->kind == VALUE_UNKNOWN || (value->kind == VALUE_NUMBER && value->stride)))
        value->origin = (uint32_t)(scene->addr + 1) * REG_GENERAL + reg;
    return *value;
}

struct value scene_base(const struct scene *scene, const struct memory_ref *memory)
{
    struct value base = memory->base == REG_PC     ? value_at(VALUE_STATIC, 0)
                        : memory->base == REG_NONE ? value_at(VALUE_NUMBER, 0)
                                                   : scene_read(scene, memory->base);
    return memory->thread_local ? value_add(value_at(VALUE_THREAD, scene->body->program->linkage.thread_pointer), base)
                                : base;
}

static struct value index_of(const struct scene *scene, const struct memory_ref *memory)
{
    if (memory->index == REG_NONE)
        return value_at(VALUE_NUMBER, 0);
    struct value index = value_narrow(scene_read(scene, memory->index), memory->index_size, memory->index_is_signed);
    return value_scale(index, memory->scale);
}

static struct value displaced(struct value base, struct value index, const struct memory_ref *memory)
{
    return value_add(value_add(base, index), value_at(VALUE_NUMBER, memory->displacement));
}

struct value scene_address(const struct scene *scene, const struct memory_ref *memory)
{
    return displaced(scene_base(scene, memory), index_of(scene, memory), memory);
}

static struct probe probe_at(const struct referent *referent, unsigned size, struct usage usage)
{
    const struct value *object = &referent->object;
    bool runs_down = object->is_pair && object->stride < 0;
    return (struct probe){(int64_t)((uint64_t)object->offset + (runs_down ? object->stride : 0)),
                          llabs(object->stride),
                          MAX(size, 1),
                          usage,
                          object->is_pair,
                          .is_variable = referent->region != REGION_UNKNOWN};
}

struct part referent_part(const struct referent *referent, unsigned size, struct usage usage)
{
    if (referent->object.kind != VALUE_OBJECT)
        return (struct part){.outcome = referent->object.why};
    return part_find(referent->object.type, probe_at(referent, size, usage));
}

/* An indexed address may start one element before its array, inside the variable that comes before. */
static struct part part_at(const struct scene *scene, struct value address, unsigned size, struct usage usage)
{
    struct referent referent = scene_referent(scene, address);
    struct part part = referent_part(&referent, size, usage);
    if (referent.region == REGION_UNKNOWN || !address.stride)
        return part;
    struct referent next = scene_referent(scene, value_add(address, value_at(VALUE_NUMBER, llabs(address.stride))));
    struct part other = referent_part(&next, size, usage);
    if (other.fit != part.fit || !part.fit)
        return other.fit > part.fit ? other : part;
    return other.root == part.root && other.offset == part.offset ? part
                                                                  : (struct part){.outcome = ACCESS_UNKNOWN_INDEX};
}

/* Several variables of different types share a register after a cast. */
static bool weigh(struct part *best, const struct part *other)
{
    bool fits_better = best->fit < FIT_EXACT && other->fit > best->fit;
    if (fits_better || (other->fit >= FIT_EXACT && other->holder && !best->holder))
        *best = *other;
    return other->fit < FIT_EXACT || !other->holder || other->holder == best->holder;
}

/* Whether the variable is in its register now, or was or will be within this block while the register is unchanged. */
static bool describes_now(const struct scene *scene, const struct binding *binding)
{
    uint64_t from = MIN(scene->addr, binding->end - 1), to = MAX(scene->addr, binding->start);
    struct step *step = routine_step_around(step_routine(scene->block->first), from);
    for (; step && step_addr(step) < to; step = step_after(step))
        if (step->flow == FLOW_CALL || (step_insn(step)->regs_written & reg_bit(binding->reg)))
            return false;
    return true;
}

struct part scene_part(const struct scene *scene, const struct memory_ref *memory, struct usage usage)
{
    struct value base = scene_base(scene, memory), index = index_of(scene, memory);
    struct value address = displaced(base, index, memory);
    struct part best = part_at(scene, address, memory->size, usage);
    if (best.fit >= FIT_EXACT && best.holder && address.kind != VALUE_OBJECT)
        return best;
    precip_vec_each (each, &scene->block->bindings) {
        const struct binding *binding = *each;
        if (!binding->in_register || binding->reg != memory->base ||
            (binding->value.type == base.type && binding->value.offset == base.offset) ||
            !(best.fit ? binding_covers(binding, scene->addr) : describes_now(scene, binding)))
            continue;
        struct part other = part_at(scene, displaced(binding->value, index, memory), memory->size, usage);
        if (!weigh(&best, &other))
            return (struct part){.outcome = ACCESS_PATHS_DISAGREE};
    }
    if (best.outcome == ACCESS_OUTSIDE_TYPE && address.kind == VALUE_OBJECT && type_is_record(best.root))
        return cast_part(scene->body, scene->addr, address.type,
                         probe_at(&(struct referent){.object = address}, memory->size, usage));
    return best;
}
