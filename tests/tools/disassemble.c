/* disassemble ARCH: reads lines of "ADDRESS HEXBYTES" and prints what precip makes of each, as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/arch.h"

static void print(const struct arch *arch, struct precip_bytes code, uint64_t addr)
{
    struct insn insn;
    char text[256];
    if (!arch->decode(code, addr, &insn)) {
        puts("null");
        return;
    }
    struct insn_outline outline = arch->outline(code);
    if (outline.length != insn.length || outline.flow != insn.flow ||
        (insn.target && addr + outline.target_offset != insn.target))
        abort();
    arch->format(code, addr, text, sizeof(text));
    const struct memory_ref *memory = &insn.memory;
    printf("{\"text\":\"%s\",\"length\":%u,\"flow\":%u,\"target\":%" PRIu64 ",\"written\":%" PRIu64 ",\"read\":%" PRIu64
           ",\"loads\":%d,\"stores\":%d,\"size\":%u,\"base\":%u,\"index\":%u,\"scale\":%u,"
           "\"displacement\":%" PRId64 ",\"step\":%d}\n",
           text, insn.length, insn.flow, insn.target, insn.regs_written, insn.regs_read, memory->reads, memory->writes,
           memory->size, memory->base, memory->index, memory->scale, memory->displacement, memory->base_step);
}

int main(int argc, char **argv)
{
    const struct arch *arch = argc == 2 ? arch_by_name(argv[1]) : NULL;
    char line[256];
    while (arch && fgets(line, sizeof(line), stdin)) {
        uint8_t bytes[sizeof(line) / 2];
        size_t size = 0;
        char *at;
        uint64_t addr = strtoull(line, &at, 16);
        for (at++; at[0] && at[1]; at += 2)
            bytes[size++] = strtoul((char[]){at[0], at[1], 0}, NULL, 16);
        print(arch, (struct precip_bytes){bytes, size}, addr);
    }
    return !arch;
}
