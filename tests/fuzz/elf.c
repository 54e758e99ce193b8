/* What precip itself parses in an ELF file: notes, stubs, .eh_frame, compression, line programs, Go's table and code.
 */
#include "binary/decompress.h"
#include "binary/elf_symbols.h"
#include "binary/go_table.h"
#include "binary/line_program.h"
#include "skid/flow.h"
#include "support/target.h"

static void ignore_row(__attribute__((unused)) void *context, __attribute__((unused)) const struct line_state *row)
{
}

static void read_sections(const struct elf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        size_t size;
        if (decompress_is_needed(&section))
            free(decompress_section(file, &section, &size));
        else if (!strcmp(section.name, ".debug_line"))
            line_program_run(elf_file_cursor(file, elf_file_contents(file, &section)), ignore_row, NULL);
    }
}

static void read_symbols(struct binary *binary)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++) {
        if (i && symbols[i].start - symbols[i - 1].start < symbols[i - 1].size)
            abort();
        binary_symbol_name(binary, &symbols[i]);
        binary_variable_at(binary, symbols[i].start);
        if (go_table_of(binary))
            go_table_line_at(binary->go, symbols[i].start);
    }
}

static void read_code(struct binary *binary)
{
    enum { MOST_FUNCTIONS = 32 };
    precip_scoped(sweeper_fini) struct sweeper sweeper = {0};
    struct flow *flow = flow_new(binary, &sweeper);
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; flow && i < MIN(count, MOST_FUNCTIONS); i++) {
        struct step *step = flow_step_at(flow, symbols[i].start);
        for (flow_open(step ? step_routine(step) : NULL); step; step = step_after(step)) {
            struct inbound jumps = step_inbound(step);
            if (step_insn(step)->length != step->length || step->is_target != !!inbound_next(&jumps))
                abort();
        }
    }
    flow_free(flow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setenv("PRECIP_CACHE_LIMIT", "0", true);
    precip_auto(binary_store) *store = binary_store_new(&(struct binary_options){0});
    struct binary *binary = store_binary(store, &(struct identity){.path = "fuzzed"});
    binary->parts_tried = PART_FILE | PART_DEBUG_FILE;
    binary->file = binary->debug_file =
        store_own_file(store, elf_file_adopt(memcpy(precip_alloc(size + 1, 1), data, size), size));
    if (binary->file) {
        read_sections(binary->file);
        read_symbols(binary);
        read_code(binary);
    }
    return 0;
}
