#include "arch/common.h"

#include <elf.h>

#include "base/memory.h"

static const struct arch *const arches[] = {&arch_x86_64, &arch_arm64};

const struct arch *arch_by_name(const char *name)
{
    static const struct {
        const char *name;
        unsigned machine;
    } spellings[] = {{"x86_64", EM_X86_64}, {"amd64", EM_X86_64}, {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64}};
    for (size_t i = 0; i < PRECIP_COUNT(spellings); i++)
        if (!strcmp(name, spellings[i].name))
            return arch_by_elf_machine(spellings[i].machine);
    return NULL;
}

const struct arch *arch_by_elf_machine(unsigned machine)
{
    for (size_t i = 0; i < PRECIP_COUNT(arches); i++)
        if (arches[i]->elf_machine == machine)
            return arches[i];
    return NULL;
}

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
    return arch_by_elf_machine(EM_X86_64);
#elif defined(__aarch64__)
    return arch_by_elf_machine(EM_AARCH64);
#else
    return NULL;
#endif
}

bool operand_value(const struct operand *operand, const struct regs *regs, uint64_t *value)
{
    if (operand->kind == OPERAND_IMMEDIATE) {
        *value = operand->immediate;
        return true;
    }
    if (operand->kind != OPERAND_REG || !regs_has(regs, operand->reg))
        return false;
    *value = value_extend(regs->value[operand->reg], operand->size, operand->is_signed) << operand->shift;
    return true;
}

bool memory_address(const struct memory_ref *memory, const struct regs *regs, uint64_t *address)
{
    bool has_base = memory->base != REG_NONE && memory->base != REG_PC, has_index = memory->index != REG_NONE;
    if (memory->thread_local || (has_base && !regs_has(regs, memory->base)) ||
        (has_index && !regs_has(regs, memory->index)))
        return false;
    *address = memory->displacement;
    if (has_base)
        *address += regs->value[memory->base];
    if (has_index)
        *address +=
            value_extend(regs->value[memory->index], memory->index_size, memory->index_is_signed) * memory->scale;
    return true;
}

void regs_load(const struct sample_regs *sampled, const uint8_t *numbers, size_t count, struct regs *regs)
{
    regs->known = 0;
    if (sampled->abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    const uint64_t *value = sampled->values;
    for (uint64_t left = sampled->mask; left; left &= left - 1, value++) {
        size_t number = __builtin_ctzll(left);
        if (number < count && numbers[number] != REG_NONE) {
            regs->value[numbers[number]] = *value;
            regs->known |= reg_bit(numbers[number]);
        }
    }
}

const struct arch *arch_of_recording(const char *name)
{
    return *name ? arch_by_name(name) : arch_host();
}

struct insn_outline outline_by_decoding(const struct arch *arch, struct precip_bytes code)
{
    struct insn insn;
    if (!arch->decode(code, 0, &insn))
        return (struct insn_outline){.flow = FLOW_STOP, .length = arch->insn_alignment};
    return (struct insn_outline){.flow = insn.flow,
                                 .indirect = insn.indirect,
                                 .padding = insn.op == OP_NOP,
                                 .slow = insn.cost == COST_SLOW,
                                 .repeats = insn.interruptible,
                                 .length = insn.length,
                                 .target_offset = (int32_t)insn.target};
}
