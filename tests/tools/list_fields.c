/* list_fields FILE: for every instruction that touches data, prints its function, text, outcome, type and field. */
#include "fields/fields.h"

static void print_function(struct fields *fields, struct binary *binary, const struct symbol *symbol)
{
    const struct arch *arch = binary_arch(binary);
    struct insn insn;
    for (uint64_t addr = symbol->start;
         addr < symbol->start + symbol->size && arch->decode(binary_bytes(binary, addr), addr, &insn);
         addr += insn.length) {
        if ((!insn.memory.reads && !insn.memory.writes) || insn.memory.implicit)
            continue;
        char text[128];
        const struct access *access = access_site_access(fields_site(fields, (struct code){binary, addr}));
        arch->format(binary_bytes(binary, addr), addr, text, sizeof(text));
        printf("%s\t%s\t%s\t%s\t%s\n", binary_symbol_name(binary, symbol), text, access_outcome_name(access->outcome),
               access->field ? access->field->type->name : "", access->field ? access->field->path : "");
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    precip_auto(binary_store) *store = binary_store_new(&(struct binary_options){0});
    struct space *space = space_new(store);
    struct fields *fields = fields_new();
    space_apply(space, &(struct record){.type = PERF_RECORD_MMAP,
                                        .misc = PERF_RECORD_MISC_USER,
                                        .mmap = {.length = 1, .path = argv[1], .executable = true}});
    struct binary *binary = space_mapping(space, 0)->binary;
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++)
        print_function(fields, binary, &symbols[i]);
    fields_free(fields);
    space_free(space);
    return EXIT_SUCCESS;
}
