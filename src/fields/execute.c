#include "fields/execute.h"

enum { WORD = 8 };

static struct value number(int64_t constant)
{
    return value_at(VALUE_NUMBER, constant);
}

static struct value anything(void)
{
    return value_unknown(ACCESS_NO_VARIABLE);
}

/* A callee may have changed a variable through its address, so the variable's type outranks what was stored. */
static struct value load_from_stack(const struct scene *scene, struct value address, const struct part *part)
{
    const struct value *stored = state_slot(scene->state, address);
    struct value declared = value_pointing_at(part->pointee);
    if (!part->fit)
        return stored ? *stored : anything();
    if (stored && stored->kind == VALUE_OBJECT && part->is_pointer && (stored->type == declared.type || !declared.type))
        return value_refine(*stored, declared);
    return declared;
}

static struct value load(const struct scene *scene, const struct memory_ref *memory)
{
    struct program *program = scene->body->program;
    if (memory->size != WORD)
        return anything();
    struct value address = scene_address(scene, memory), found;
    if (address.kind == VALUE_THREAD && memory->thread_local && address.offset == program->linkage.thread_pointer)
        return address;
    if (address.kind == VALUE_STATIC && linkage_load(&program->linkage, &program->catalog, address.offset, &found))
        return found;
    struct part part = scene_part(scene, memory, (struct usage){0});
    if (address.kind == VALUE_STACK)
        return load_from_stack(scene, address, &part);
    if (!part.fit && (address.kind == VALUE_UNSET || value_is_null(address)))
        return value_at(VALUE_UNSET, 0);
    return part.fit ? value_pointing_at(part.pointee) : value_unknown(part.outcome);
}

static struct value operand(const struct scene *scene, const struct insn *insn, size_t index)
{
    const struct operand *source = &insn->src[index];
    if (source->kind == OPERAND_IMMEDIATE)
        return number(source->immediate);
    if (source->kind == OPERAND_MEMORY)
        return load(scene, &insn->memory);
    bool is_signed = source->is_signed || insn->op == OP_MOVE_SIGNED;
    struct value value = value_narrow(scene_read(scene, source->reg), source->size, is_signed);
    return value_scale(value, (int64_t)(UINT64_C(1) << (source->shift & 63)));
}

static struct value combine(const struct scene *scene, const struct insn *insn)
{
    struct value a = operand(scene, insn, 0), b = operand(scene, insn, 1);
    bool by_constant = insn->src[1].kind == OPERAND_IMMEDIATE;
    switch (insn->op) {
    case OP_ADD:
        return value_add(a, b);
    case OP_SUB:
        return value_subtract(a, b);
    case OP_MUL:
        return value_multiply(a, b);
    case OP_MUL_ADD:
        return value_add(value_multiply(a, b), operand(scene, insn, 2));
    case OP_SELECT:
        return scene_join(scene, a, b);
    case OP_SHIFT_LEFT:
        return by_constant ? value_scale(a, (int64_t)(UINT64_C(1) << (b.offset & 63))) : anything();
    case OP_AND:
        return by_constant ? value_and(a, value_extend(b.offset, insn->dst.size, false)) : anything();
    case OP_OR:
        return by_constant ? value_or(a, b.offset) : anything();
    case OP_XOR:
        return !by_constant && insn->src[0].reg == insn->src[1].reg && !insn->src[1].shift ? number(0) : anything();
    default:
        return anything();
    }
}

static struct value result_of(const struct scene *scene, const struct insn *insn)
{
    switch (insn->op) {
    case OP_OTHER:
        return anything();
    case OP_MOVE:
    case OP_MOVE_SIGNED:
    case OP_PUSH:
        return operand(scene, insn, 0);
    case OP_POP:
        return load(scene, &insn->memory);
    case OP_ADDRESS:
        return scene_address(scene, &insn->memory);
    case OP_CONDITION:
        return value_zero_or(1);
    case OP_BITS_DEPOSIT:
        return value_and(anything(), insn->src[1].immediate);
    case OP_THREAD_POINTER:
        return value_at(VALUE_THREAD, scene->body->program->linkage.thread_pointer);
    default:
        return combine(scene, insn);
    }
}

/* NULL if it is not known. */
static struct type *result_type(const struct scene *scene, struct step *call)
{
    struct callee *callee = body_callee(scene->body, call);
    if (callee)
        return callee->result = callee->result ?: type_of(&scene->body->program->catalog, &callee->die);
    struct value target = call->indirect ? operand(scene, step_insn(call), 0) : anything();
    return target.kind == VALUE_OBJECT && target.type->kind == TYPE_FUNCTION ? target.type->target : NULL;
}

/* Compilers know that these return their first argument, and use the result in its place. */
static bool returns_argument(const struct scene *scene, const struct step *call)
{
    struct binary *binary = scene->body->program->catalog.binary;
    const struct symbol *symbol = call->indirect ? NULL : binary_symbol_at(binary, step_target(call));
    const char *name = symbol ? binary_symbol_raw_name(binary, symbol) : "";
    static const char *const returners[] = {"memset", "memcpy", "memmove"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < PRECIP_COUNT(returners); i++)
        if (length == strlen(returners[i]) && !strncmp(name, returners[i], length))
            return true;
    return false;
}

/* Any other register that is read after a call has been preserved, whatever the calling convention allows. */
static void execute_call(const struct scene *scene, struct step *call)
{
    const struct program *program = scene->body->program;
    const struct arch *arch = program->arch;
    struct value *regs = scene->state->regs;
    if (linkage_call(&program->linkage, regs[arch->arguments[0]], &regs[arch->result]) ||
        (call->indirect && linkage_call(&program->linkage, regs[arch->result], &regs[arch->result])))
        return;
    struct type *result = result_type(scene, call);
    for (unsigned reg = 0; reg < arch->general_count && !scene->body->calls_keep_registers; reg++)
        regs[reg] = reg == arch->stack_pointer ? regs[reg] : anything();
    bool in_registers = result && result->size <= RESULT_IN_REGISTERS_MAX;
    if (returns_argument(scene, call))
        regs[arch->result] = regs[arch->arguments[0]];
    else
        regs[arch->result] = in_registers ? value_pointing_at(part_pointee(result, 0)) : anything();
    regs[arch->second_result] = in_registers ? value_pointing_at(part_pointee(result, WORD)) : anything();
}

static void assign(struct state *state, const struct operand *target, struct value value)
{
    if (target->kind == OPERAND_REG && target->reg < REG_GENERAL && (target->size >= sizeof(uint32_t) || value.is_pair))
        state->regs[target->reg] =
            value.kind == VALUE_UNKNOWN && !value.offset ? value : value_narrow(value, target->size, false);
}

/* Fills `values` with what a pair of registers is loaded with, or stores the pair. */
static void move_pair(const struct scene *scene, const struct insn *insn, struct value values[2])
{
    struct memory_ref half = insn->memory;
    half.size /= 2;
    for (size_t i = 0; i < 2; i++, half.displacement += half.size) {
        if (half.reads)
            values[i] = load(scene, &half);
        else
            state_store(scene->state, scene_address(scene, &half), half.size, operand(scene, insn, i));
    }
}

static void execute_insn(const struct scene *scene, const struct insn *insn)
{
    struct state *state = scene->state;
    const struct memory_ref *memory = &insn->memory;
    struct value results[2] = {anything(), anything()}, stepped = anything();
    if (insn->op == OP_MOVE_PAIR) {
        move_pair(scene, insn, results);
    } else if (insn->dst.kind != OPERAND_NONE || memory->writes) {
        results[0] = result_of(scene, insn);
        if (memory->writes)
            state_store(state, scene_address(scene, memory), memory->size, results[0]);
    }
    if (memory->base_step)
        stepped = value_add(scene_read(scene, memory->base), number(memory->base_step));
    for (uint32_t written = insn->regs_written; written; written &= written - 1)
        state->regs[__builtin_ctz(written)] = anything();
    if (memory->base_step)
        state->regs[memory->base] = stepped;
    assign(state, &insn->dst, results[0]);
    assign(state, &insn->dst2, results[1]);
}

/* After it is aligned, or moved by an amount that varies, the stack pointer is the base of a frame of its own. */
static void keep_stack_pointer(const struct scene *scene)
{
    struct value *pointer = &scene->state->regs[scene->body->program->arch->stack_pointer];
    if (pointer->kind != VALUE_STACK || pointer->stride)
        *pointer = (struct value){VALUE_STACK, .origin = (uint32_t)scene->addr};
}

static void declare_variables(const struct scene *scene, uint64_t changed)
{
    precip_vec_each (each, &scene->block->bindings) {
        const struct binding *binding = *each;
        if (binding->in_register && binding_covers(binding, scene->addr) &&
            (binding->start == scene->addr || (changed & reg_bit(binding->reg))))
            state_declare(scene->state, binding->reg, binding->value);
    }
}

void execute_block(struct scene *scene, uint64_t stop)
{
    const struct block *block = scene->block;
    uint64_t changed = UINT64_MAX;
    state_copy(scene->state, block->state);
    for (size_t i = 0; i < block->count; i++) {
        struct step *step = &block->first[i];
        scene->addr = step_addr(step);
        keep_stack_pointer(scene);
        declare_variables(scene, changed);
        if (step_addr(step) == stop)
            return;
        const struct insn *insn = step_insn(step);
        changed = step->flow == FLOW_CALL ? UINT64_MAX : insn->regs_written;
        if (step->flow == FLOW_CALL)
            execute_call(scene, step);
        else
            execute_insn(scene, insn);
    }
}
