#include "fields/execute.h"
#include "fields/site.h"
#include "fields/solve.h"

static const struct {
    const char *name, *text;
} outcomes[ACCESS_OUTCOME_COUNT] = {
    [ACCESS_TYPED] = {"typed", "a type was found"},
    [ACCESS_NONE] = {"no_access", "the instruction touches no memory"},
    [ACCESS_STACK_OPERATION] = {"stack_operation", "a call, a return, or a register saved or restored"},
    [ACCESS_STACK_SPILL] = {"stack_spill", "a value that the compiler keeps on the stack for a while"},
    [ACCESS_STACK_CANARY] = {"stack_canary", "the stack protector's canary"},
    [ACCESS_NO_CODE] = {"no_code", "the code cannot be read"},
    [ACCESS_NO_DEBUG_INFO] = {"no_debug_info", "the function has no debug information on variables"},
    [ACCESS_ASSEMBLY] = {"assembly", "the function is written in assembly language"},
    [ACCESS_NO_VARIABLE] = {"no_variable", "no variable leads to the address"},
    [ACCESS_UNTYPED_POINTER] = {"untyped_pointer", "the address comes from a void pointer or an integer"},
    [ACCESS_OPAQUE_TYPE] = {"opaque_type", "the type is declared but nowhere defined"},
    [ACCESS_PATHS_DISAGREE] = {"ambiguous", "paths or variables disagree on the type"},
    [ACCESS_OUTSIDE_TYPE] = {"outside_type", "the access does not fit the pointer's type, as after a cast"},
    [ACCESS_UNKNOWN_INDEX] = {"unknown_index", "a computed offset could reach several fields"},
    [ACCESS_UNNAMED_STACK] = {"unnamed_stack", "a part of the stack that no variable covers"},
    [ACCESS_UNNAMED_STATIC] = {"unnamed_static", "a constant, jump table or linker's table"},
};

const char *access_outcome_text(enum access_outcome outcome)
{
    return outcomes[outcome].text;
}

const char *access_outcome_name(enum access_outcome outcome)
{
    return outcomes[outcome].name;
}

struct fields *fields_new(void)
{
    return precip_new(struct fields);
}

static void program_free(struct program *program)
{
    if (!program)
        return;
    flow_free(program->flow);
    catalog_fini(&program->catalog);
    linkage_fini(&program->linkage);
    free(program);
}

void fields_free(struct fields *fields)
{
    if (!fields)
        return;
    precip_vec_each (entry, &fields->bodies)
        body_free(entry->body);
    precip_vec_each (entry, &fields->programs)
        program_free(entry->program);
    precip_map_fini(&fields->bodies);
    precip_map_fini(&fields->programs);
    precip_map_fini(&fields->interned);
    types_fini(&fields->types);
    sweeper_fini(&fields->sweeper);
    free(fields);
}

struct program *fields_program(struct fields *fields, struct binary *binary)
{
    bool is_new;
    __auto_type entry = precip_map_put(&fields->programs, (const struct binary *)binary, &is_new);
    struct flow *flow = is_new && binary ? flow_new(binary, &fields->sweeper) : NULL;
    if (flow) {
        entry->program = precip_new(struct program);
        *entry->program = (struct program){flow->arch, flow, .catalog = {.binary = binary, .types = &fields->types}};
        linkage_init(&entry->program->linkage, binary);
    }
    return entry->program;
}

static struct body *body_of(struct fields *fields, struct program *program, const struct routine *routine)
{
    Dwarf_Die function;
    bool is_new;
    if (!catalog_function(&program->catalog, routine->start, &function))
        return NULL;
    __auto_type entry = precip_map_put(&fields->bodies, (const void *)function.addr, &is_new);
    if (is_new && (entry->body = body_new(program, &function)))
        solve_body(entry->body);
    return entry->body;
}

void fields_name_part(struct fields *fields, const struct part *part, struct access *access)
{
    access->outcome = part->outcome;
    access->position = part->fit ? part->position : -1;
    access->field = NULL;
    if (!part->fit)
        return;
    precip_autofree char *path = part_path(part);
    struct field field = {part->root, precip_string_intern(&fields->types.names, path), part->offset, part->size,
                          part->in_array};
    __auto_type entry =
        precip_map_put(&fields->interned, ((struct field_key){field.type, field.path, field.offset}), NULL);
    access->field = entry->field = entry->field ?: precip_arena_copy(&fields->types.arena, &field, sizeof(field));
}

/* A pointer that the compiler keeps on the stack has a type, though no variable names it. */
static struct part spilled_part(const struct scene *scene, const struct insn *insn, struct value address)
{
    const struct value *held = !insn->memory.writes ? state_slot(scene->state, address)
                               : insn->op == OP_MOVE && insn->src[0].reg < REG_GENERAL
                                   ? &scene->state->regs[insn->src[0].reg]
                                   : NULL;
    if (address.stride)
        return (struct part){.outcome = ACCESS_UNNAMED_STACK};
    if (!held || held->kind != VALUE_OBJECT || held->offset || insn->memory.size != sizeof(uint64_t))
        return (struct part){.outcome = ACCESS_STACK_SPILL};
    return part_find(type_pointer_to(held->type), (struct probe){.size = insn->memory.size});
}

/* Registers are also saved and restored without push and pop. */
static bool saves_registers(const struct arch *arch, const struct insn *insn)
{
    const struct operand *first = insn->memory.reads ? &insn->dst : &insn->src[0];
    return insn->memory.base == arch->stack_pointer &&
           (insn->memory.base_step || (insn->op == OP_MOVE_PAIR && (arch->callee_saved & reg_bit(first->reg))));
}

static bool is_canary(const struct arch *arch, const struct memory_ref *memory)
{
    return memory->thread_local && memory->base == REG_NONE && memory->index == REG_NONE &&
           memory->displacement == arch->canary_offset;
}

static void note_base(struct access_site *site, const struct scene *scene)
{
    struct memory_ref unindexed = step_insn(site->step)->memory;
    unindexed.index = REG_NONE;
    site->base = scene_referent(scene, scene_address(scene, &unindexed));
}

static void resolve_in(struct fields *fields, struct access_site *site, struct body *body, const struct block *block)
{
    const struct insn *insn = step_insn(site->step);
    precip_auto(state) *state = state_new(site->program->arch);
    struct scene scene = {body, block, .state = state};
    execute_block(&scene, insn->addr);
    struct regs constants = state_constants(state);
    site->usage = usage_of(site->step, &constants);
    struct value address = scene_address(&scene, &insn->memory);
    struct referent referent = scene_referent(&scene, address);
    struct part part = scene_part(&scene, &insn->memory, site->usage);
    if (part.outcome == ACCESS_UNNAMED_STACK)
        part = spilled_part(&scene, insn, address);
    fields_name_part(fields, &part, &site->access);
    site->access.region = referent.region;
    site->access.name = referent.name;
    site->access.is_open = referent.region == REGION_GLOBAL && address.stride;
    note_base(site, &scene);
}

static enum access_outcome why_no_variables(struct binary *binary, const struct routine *routine)
{
    Dwarf_Die unit;
    if (routine_is_stub(routine))
        return ACCESS_UNNAMED_STATIC;
    bool is_assembly = binary_unit_at(binary, routine->start, &unit) && dwarf_srclang(&unit) == DW_LANG_Mips_Assembler;
    return is_assembly ? ACCESS_ASSEMBLY : ACCESS_NO_DEBUG_INFO;
}

static void resolve(struct fields *fields, struct access_site *site)
{
    const struct insn *insn = step_insn(site->step);
    struct access *access = &site->access;
    const struct arch *arch = site->program->arch;
    access->outcome = ACCESS_NO_VARIABLE;
    struct body *body = body_of(fields, site->program, step_routine(site->step));
    const struct block *block = body ? body_block_at(body, insn->addr) : NULL;
    if (block && block->state) {
        resolve_in(fields, site, body, block);
    } else {
        site->usage = usage_of(site->step, &(struct regs){0});
        access->region = insn->memory.base == arch->stack_pointer ? REGION_STACK : REGION_UNKNOWN;
    }
    access->updates = access->writes || site->usage.written_back;
    if (!access->field && saves_registers(arch, insn))
        access->outcome = ACCESS_STACK_OPERATION;
    else if (!access->field && !(body && body->has_variables))
        access->outcome = why_no_variables(site->program->catalog.binary, step_routine(site->step));
    access->is_open |= access->field ? access->position < 0 : access->outcome > ACCESS_NO_CODE;
}

const struct access_site *fields_site(struct fields *fields, struct code code)
{
    struct access_site *site = precip_arena_alloc(&fields->types.arena, sizeof(*site));
    site->access = (struct access){ACCESS_NO_CODE, .position = -1};
    site->program = fields_program(fields, code.binary);
    site->step = site->program ? flow_step_at(site->program->flow, code.addr) : NULL;
    if (!site->step)
        return site;
    const struct memory_ref *memory = &step_insn(site->step)->memory;
    site->access.size = memory->size;
    site->access.reads = memory->reads;
    site->access.writes = memory->writes;
    if (!memory->reads && !memory->writes) {
        site->access.outcome = ACCESS_NONE;
    } else if (memory->implicit || is_canary(site->program->arch, memory)) {
        site->access.outcome = memory->implicit ? ACCESS_STACK_OPERATION : ACCESS_STACK_CANARY;
        site->access.region = memory->implicit ? REGION_STACK : REGION_THREAD_LOCAL;
    } else {
        resolve(fields, site);
    }
    return site;
}

const struct access *access_site_access(const struct access_site *site)
{
    return &site->access;
}
