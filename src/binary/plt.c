/*
 * Names PLT stubs. Linkers lay them out in many ways, but each stub jumps through a slot, and the slot's relocation
 * says where to.
 */
#include "binary/elf_symbols.h"

enum { X86_SHORT_STUB = 8, X86_LONG_STUB = 16, ARM64_INSN = 4 };

struct slot {
    uint64_t key;     /* its address */
    const char *name; /* NULL if it is filled by calling `resolver` */
    uint64_t resolver;
};

struct stubs {
    struct symbol_builder *builder;
    const struct elf_file *file;
    PRECIP_MAP(struct slot) slots;
    PRECIP_VEC(uint64_t) lazy_slots; /* by the number that a lazy stub pushes */
    PRECIP_MAP(struct {
        uint64_t key;
        struct symbol_candidate best;
    }) indirect_functions;
};

static void stubs_fini(struct stubs *stubs)
{
    precip_map_fini(&stubs->slots);
    precip_vec_fini(&stubs->lazy_slots);
    precip_map_fini(&stubs->indirect_functions);
}

static uint32_t word_at(const struct elf_file *file, uint64_t addr)
{
    struct precip_cursor cursor = elf_file_cursor(file, elf_file_bytes_at(file, addr));
    return precip_cursor_u32(&cursor);
}

static bool read_relocation(const struct stubs *stubs, Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, word_at(stubs->file, plain.r_offset)};
    return true;
}

static bool fills_slot(unsigned machine, unsigned type)
{
    if (machine == EM_AARCH64)
        return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE;
    /* The first two have the same numbers on i386. */
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
           type == (machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
}

static void read_slots(struct stubs *stubs, const struct elf_section *section)
{
    Elf *elf = stubs->file->elf;
    Elf_Scn *symbols = elf_getscn(elf, section->header.sh_link);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Shdr symbols_header = {0};
    gelf_getshdr(symbols, &symbols_header);
    bool lazy = ends_with(section->name, ".plt");
    GElf_Rela relocation;
    for (int i = 0; data && read_relocation(stubs, data, i, &relocation); i++) {
        if (lazy)
            precip_vec_push(&stubs->lazy_slots, relocation.r_offset);
        if (!fills_slot(stubs->file->header.e_machine, GELF_R_TYPE(relocation.r_info)))
            continue;
        struct slot *slot = precip_map_put(&stubs->slots, relocation.r_offset, NULL);
        GElf_Sym symbol;
        slot->resolver = relocation.r_addend;
        if (GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation.r_info), &symbol))
            slot->name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
    }
}

static void index_indirect_functions(struct stubs *stubs)
{
    precip_vec_each (candidate, &stubs->builder->candidates) {
        if (candidate->type != STT_GNU_IFUNC)
            continue;
        __auto_type entry = precip_map_put(&stubs->indirect_functions, candidate->start, NULL);
        if (symbol_candidate_wins(candidate, &entry->best))
            entry->best = *candidate;
    }
}

/* False if no relocation fills that slot. */
static bool add_stub(struct stubs *stubs, uint64_t start, uint32_t size, uint64_t slot_addr)
{
    const struct slot *slot = precip_map_find(&stubs->slots, slot_addr);
    if (!slot)
        return false;
    __auto_type indirect = slot->name ? NULL : precip_map_find(&stubs->indirect_functions, slot->resolver);
    const char *target = indirect ? indirect->best.name : slot->name;
    precip_autofree char *name = target ? precip_format("%.*s@plt", (int)strcspn(target, "@"), target)
                                        : precip_format("*ABS*+%#llx@plt", (unsigned long long)slot->resolver);
    symbol_builder_add(stubs->builder,
                       (struct symbol_candidate){start, precip_arena_copy(&stubs->builder->arena, name, strlen(name)),
                                                 size, .type = STT_FUNC, .binding = STB_GLOBAL});
    return true;
}

static void add_x86_stub(struct stubs *stubs, const uint8_t *code, uint64_t addr, uint32_t size, uint64_t got)
{
    enum { INDIRECT = 0xff, VIA_ADDRESS = 0x25, VIA_EBX = 0xa3, JUMP_SIZE = 6, PUSH = 0x68, ENDBR_SIZE = 4 };
    bool is_i386 = stubs->file->header.e_machine == EM_386;
    for (uint32_t at = 0; at + JUMP_SIZE <= size; at++) {
        if (code[at] != INDIRECT || (code[at + 1] != VIA_ADDRESS && code[at + 1] != VIA_EBX))
            continue;
        int32_t operand = word_at(stubs->file, addr + at + 2);
        uint64_t base = code[at + 1] == VIA_EBX ? got : is_i386 ? 0 : addr + at + JUMP_SIZE;
        if (add_stub(stubs, addr, size, base + operand))
            return;
    }
    /* With indirect branch tracking, the lazy half of a stub stands apart and only pushes its number. */
    uint32_t number = word_at(stubs->file, addr + ENDBR_SIZE + 1) / (is_i386 ? sizeof(Elf32_Rel) : 1);
    if (size == X86_LONG_STUB && code[ENDBR_SIZE] == PUSH && number < stubs->lazy_slots.len)
        add_stub(stubs, addr, size, stubs->lazy_slots.items[number]);
}

static void add_x86_stubs(struct stubs *stubs, struct precip_bytes code, uint64_t addr)
{
    static const uint8_t short_padding[] = {0x66, 0x90};
    struct elf_section got = elf_file_section(stubs->file, ".got.plt");
    if (!got.handle)
        got = elf_file_section(stubs->file, ".got");
    /* A short stub is one jump and its padding. */
    bool is_short = code.size >= X86_SHORT_STUB &&
                    !memcmp(code.data + X86_SHORT_STUB - sizeof(short_padding), short_padding, sizeof(short_padding));
    uint32_t size = is_short ? X86_SHORT_STUB : X86_LONG_STUB;
    for (size_t at = 0; at + size <= code.size; at += size)
        add_x86_stub(stubs, code.data + at, addr + at, size, got.header.sh_addr);
}

/* A stub is `[bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17`. */
static void add_arm64_stubs(struct stubs *stubs, struct precip_bytes code, uint64_t addr)
{
    const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    uint64_t start = addr, slot = 0;
    for (uint64_t at = addr; at + ARM64_INSN <= addr + code.size; at += ARM64_INSN) {
        uint32_t insn = word_at(stubs->file, at), next = word_at(stubs->file, at + ARM64_INSN);
        if ((insn & 0x9f00001f) == 0x90000010 && (next & 0xffc003ff) == 0xf9400211) {
            int64_t pages = (int32_t)((insn >> 5 << 13) | (insn >> 29 & 3) << 11) >> 11;
            slot = (at & ~UINT64_C(0xfff)) + pages * 0x1000 + (next >> 10 & 0xfff) * sizeof(uint64_t);
            start = word_at(stubs->file, at - ARM64_INSN) == bti_c ? at - ARM64_INSN : at;
        } else if (insn == br_x17) {
            add_stub(stubs, start, at + ARM64_INSN - start, slot);
        }
    }
}

void plt_add_stubs(struct symbol_builder *builder, const struct elf_file *file)
{
    unsigned machine = file->header.e_machine;
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
        return;
    precip_scoped(stubs_fini) struct stubs stubs = {.builder = builder, .file = file};
    index_indirect_functions(&stubs);
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            (section.header.sh_flags & SHF_ALLOC))
            read_slots(&stubs, &section);
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (!starts_with(section.name, ".plt") && !starts_with(section.name, ".iplt"))
            continue;
        struct precip_bytes code = elf_file_contents(file, &section);
        /* The code that all lazy stubs share goes by the section's name. */
        symbol_builder_add(builder, (struct symbol_candidate){section.header.sh_addr, section.name, .room = code.size});
        (machine == EM_AARCH64 ? add_arm64_stubs : add_x86_stubs)(&stubs, code, section.header.sh_addr);
    }
}
