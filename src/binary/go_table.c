#include "binary/go_table.h"

#include "binary/line_program.h"
#include "binary/locate.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The 32-bit fields of a function's record, after its address. */
enum function_field { FIELD_NAME = 0, FIELD_FRAME_SIZES = 3, FIELD_FILES = 4, FIELD_LINES = 5, FIELD_UNIT = 7 };

struct go_table {
    struct precip_cursor names, units, files, values, functions;
    uint64_t count, text_start;
    uint8_t insn_size;
    uint8_t entry_size; /* of an address or an offset in `functions` */
};

static struct precip_cursor from(struct precip_cursor cursor, uint64_t offset)
{
    precip_cursor_take(&cursor, offset, 1);
    return cursor;
}

static uint64_t read_word(struct precip_cursor *cursor, size_t size)
{
    return size == sizeof(uint64_t) ? precip_cursor_u64(cursor) : precip_cursor_u32(cursor);
}

static uint64_t word_at(struct precip_cursor cursor, uint64_t offset, size_t size)
{
    cursor = from(cursor, offset);
    return read_word(&cursor, size);
}

static const char *string_at(struct precip_cursor cursor, uint64_t offset)
{
    cursor = from(cursor, offset);
    const char *text = precip_cursor_string(&cursor);
    return *text ? text : NULL;
}

static bool read_header(const struct elf_file *file, struct precip_cursor whole, struct go_table *table)
{
    struct precip_cursor header = whole;
    uint32_t magic = precip_cursor_u32(&header);
    if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) || precip_cursor_u16(&header))
        return false;
    table->insn_size = precip_cursor_u8(&header);
    uint8_t word = precip_cursor_u8(&header);
    table->count = read_word(&header, word);
    read_word(&header, word); /* the number of files */
    table->entry_size = magic == MAGIC_1_16 ? word : sizeof(uint32_t);
    table->text_start = 0;
    if (magic != MAGIC_1_16 && !(table->text_start = read_word(&header, word)))
        table->text_start = elf_file_section(file, ".text").header.sh_addr;
    struct precip_cursor *parts[] = {&table->names, &table->units, &table->files, &table->values, &table->functions};
    for (size_t i = 0; i < PRECIP_COUNT(parts); i++) {
        *parts[i] = from(whole, read_word(&header, word));
        header.failed |= parts[i]->failed;
    }
    return !header.failed && (word == sizeof(uint32_t) || word == sizeof(uint64_t)) && table->count &&
           table->count < table->functions.left / (2 * table->entry_size);
}

static bool find_table(const struct elf_file *file, struct go_table *table)
{
    static const char *const places[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < PRECIP_COUNT(places); i++) {
        struct elf_section section = elf_file_section(file, places[i]);
        /* An external linker merges the table into the last of these. */
        struct precip_cursor rest = elf_file_cursor(file, elf_file_contents(file, &section));
        for (; rest.left; precip_cursor_u32(&rest))
            if (read_header(file, rest, table))
                return true;
    }
    return false;
}

const struct go_table *go_table_of(struct binary *binary)
{
    if (!binary_first_need(binary, PART_GO))
        return binary->go;
    const struct elf_file *file = locate_file(binary);
    struct go_table table;
    if ((elf_file_section(file, ".go.buildinfo").handle || elf_file_section(file, ".gopclntab").handle) &&
        find_table(file, &table))
        binary->go = precip_arena_copy(&binary->store->strings.arena, &table, sizeof(table));
    return binary->go;
}

/* One past the last function gives the end of the code. */
static uint64_t function_start(const struct go_table *table, uint64_t function)
{
    return table->text_start + word_at(table->functions, 2 * function * table->entry_size, table->entry_size);
}

static uint32_t function_field(const struct go_table *table, uint64_t function, enum function_field field)
{
    uint64_t record = word_at(table->functions, (2 * function + 1) * table->entry_size, table->entry_size);
    return word_at(table->functions, record + table->entry_size + field * sizeof(uint32_t), sizeof(uint32_t));
}

void go_table_add_functions(const struct go_table *table, struct symbol_builder *builder)
{
    for (uint64_t i = 0; i < table->count; i++) {
        uint64_t start = function_start(table, i), end = function_start(table, i + 1);
        const char *name = string_at(table->names, function_field(table, i, FIELD_NAME));
        if (start < end)
            symbol_builder_add(builder, (struct symbol_candidate){start, name, MIN(end - start, UINT32_MAX),
                                                                  .type = STT_FUNC, .binding = STB_GLOBAL});
    }
}

static bool find_function(const struct go_table *table, uint64_t addr, uint64_t *function)
{
    uint64_t low = 0, high = table->count + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    *function = low - 1;
    return low && low <= table->count;
}

/* A field names a run of steps, each a zigzag change of value and the length of code that it holds for. -1 if none. */
static int32_t value_at(const struct go_table *table, uint64_t function, enum function_field field, uint64_t addr)
{
    uint32_t offset = function_field(table, function, field), value = -1;
    struct precip_cursor steps = from(table->values, offset);
    uint64_t end = function_start(table, function);
    for (bool first = true; offset && !steps.failed; first = false) {
        uint32_t change = read_leb128(&steps, false);
        if (!change && !first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += read_leb128(&steps, false) * table->insn_size;
        if (addr < end)
            return (int32_t)value;
    }
    return -1;
}

struct source_line go_table_line_at(const struct go_table *table, uint64_t addr)
{
    uint64_t function;
    if (!find_function(table, addr, &function))
        return (struct source_line){0};
    int32_t file = value_at(table, function, FIELD_FILES, addr), line = value_at(table, function, FIELD_LINES, addr);
    if (file < 0 || line < 0)
        return (struct source_line){0};
    uint64_t entry = (uint64_t)function_field(table, function, FIELD_UNIT) + file;
    return (struct source_line){
        string_at(table->files, word_at(table->units, entry * sizeof(uint32_t), sizeof(uint32_t))), line};
}

int32_t binary_go_frame_size(struct binary *binary, uint64_t addr)
{
    const struct go_table *table = go_table_of(binary);
    uint64_t function;
    return table && find_function(table, addr, &function) ? value_at(table, function, FIELD_FRAME_SIZES, addr) : -1;
}
