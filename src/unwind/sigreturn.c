/* Signal frames without call frame information: arm64's vdso leaves it out on purpose, and musl and Go have none. */
#include "unwind/rule.h"

enum { MAX_TRAMPOLINE = 9 };

struct signal_frame {
    uint16_t elf_machine;
    uint8_t trampoline[MAX_TRAMPOLINE], trampoline_size;
    uint16_t registers_offset; /* from the stack pointer that the handler returns with */
    uint8_t register_count;
    uint8_t registers[REG_GENERAL + 1]; /* in the order of struct sigcontext */
};

static const struct signal_frame SIGNAL_FRAMES[] = {
    {
        .elf_machine = EM_X86_64,
        .trampoline = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}, /* mov $15,%rax; syscall */
        .trampoline_size = 9,
        .registers_offset = 40,
        .register_count = 17,
        .registers = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, REG_PC},
    },
    {
        .elf_machine = EM_AARCH64,
        .trampoline = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, /* mov x8,#139; svc #0 */
        .trampoline_size = 8,
        .registers_offset = 312,
        .register_count = 33,
        .registers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,    16,
                      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, REG_PC},
    },
};

static bool lies_in_trampoline(const struct signal_frame *frame, struct code code)
{
    for (unsigned back = 0; back <= frame->trampoline_size; back++) {
        struct precip_bytes bytes = binary_bytes(code.binary, code.addr - back);
        if (bytes.size >= frame->trampoline_size && !memcmp(bytes.data, frame->trampoline, frame->trampoline_size))
            return true;
    }
    return false;
}

struct rule rule_from_sigreturn(const struct arch *arch, struct precip_arena *arena, struct code code)
{
    for (const struct signal_frame *frame = SIGNAL_FRAMES; frame < SIGNAL_FRAMES + PRECIP_COUNT(SIGNAL_FRAMES);
         frame++) {
        if (frame->elf_machine != arch->elf_machine || !lies_in_trampoline(frame, code))
            continue;
        struct rule rule = {.kind = RULE_SIGNAL, .cfa_reg = arch->stack_pointer, .cfa_offset = frame->registers_offset};
        struct recovery recoveries[REG_GENERAL + 1];
        for (size_t i = 0; i < frame->register_count; i++)
            recoveries[i] = (struct recovery){.reg = frame->registers[i], .offset = i * sizeof(uint64_t)};
        rule_set_recoveries(&rule, arena, recoveries, frame->register_count);
        return rule;
    }
    return (struct rule){.kind = RULE_NONE};
}
