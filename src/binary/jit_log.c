#include "binary/jit_log.h"

#include <ctype.h>

#include "base/map.h"
#include "binary/scan.h"

enum { DUMP_MAGIC = 0x4a695444, DUMP_HEADER_SIZE = 40, DUMP_RECORD_HEADER_SIZE = 16, DUMP_USES_CYCLE_COUNTER = 1 };
/* V8 and LLVM add the size of an ELF header to the addresses of lines, for `perf inject`. Other compilers do not. */
enum { ELF_HEADER_SHIFT = 0x40 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO };

static void add_function(jit_functions *found, struct jit_function function, uint64_t size)
{
    function.size = size;
    if (size && size <= UINT32_MAX && function.run_addr <= INT64_MAX - size)
        precip_vec_push(found, function);
}

static void skip_blanks(struct precip_cursor *line)
{
    while (line->left && isblank(*line->at))
        precip_cursor_u8(line);
}

static uint64_t read_hex(struct precip_cursor *line)
{
    skip_blanks(line);
    if (line->left > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
        precip_cursor_take(line, 2, 1);
    uint64_t value = 0;
    line->failed |= !line->left || !isxdigit(*line->at);
    while (line->left && isxdigit(*line->at))
        value = value << 4 | hex_value(precip_cursor_u8(line));
    line->failed |= !line->left || !isblank(*line->at);
    return value;
}

static void parse_map_line(struct precip_cursor line, uint64_t time_ns, jit_functions *found)
{
    while (line.left && isspace(line.at[line.left - 1]))
        line.left--;
    uint64_t start = read_hex(&line);
    uint64_t size = read_hex(&line);
    skip_blanks(&line);
    if (!line.failed)
        add_function(
            found, (struct jit_function){start, time_ns, .name = (const char *)line.at, .name_size = line.left}, size);
}

void jit_parse_map(struct precip_bytes text, const struct jit_map_date *dates, size_t date_count, jit_functions *found)
{
    uint64_t time_ns = 0;
    size_t next_date = 0;
    for (struct precip_cursor rest = text_cursor(text); rest.left;) {
        while (next_date < date_count && dates[next_date].offset <= text.size - rest.left)
            time_ns = dates[next_date++].time_ns;
        parse_map_line(take_line(&rest), time_ns, found);
    }
}

struct dump_reader {
    jit_functions *found;
    PRECIP_MAP(struct {
        uint64_t key; /* the compiler's number for the code */
        size_t function;
    }) loaded;
    PRECIP_MAP(struct {
        uint64_t key; /* the address of code that is about to be loaded */
        struct precip_cursor record;
    }) lines;
    uint64_t least_line_offset;
};

/* Loads and moves begin alike. Returns the code's address, which for a move is the old one. */
static uint64_t read_code_address(struct precip_cursor *record)
{
    precip_cursor_take(record, 2, sizeof(uint32_t)); /* pid, tid */
    precip_cursor_u64(record);                       /* vma */
    return precip_cursor_u64(record);
}

static void read_load(struct dump_reader *reader, struct precip_cursor record, uint64_t time_ns)
{
    struct jit_function function = {read_code_address(&record), .time_ns = time_ns};
    uint64_t size = precip_cursor_u64(&record);
    uint64_t number = precip_cursor_u64(&record);
    function.name = precip_cursor_string(&record);
    function.name_size = strlen(function.name);
    if (record.failed)
        return;
    function.code = precip_cursor_take(&record, size, 1);
    __auto_type lines = precip_map_find(&reader->lines, function.run_addr);
    if (lines) {
        function.lines = lines->record;
        lines->record = (struct precip_cursor){0};
    }
    size_t position = reader->found->len;
    add_function(reader->found, function, size);
    if (reader->found->len > position)
        precip_map_put(&reader->loaded, number, NULL)->function = position;
}

static void read_move(struct dump_reader *reader, struct precip_cursor record, uint64_t time_ns)
{
    read_code_address(&record);
    uint64_t new_addr = precip_cursor_u64(&record);
    precip_cursor_u64(&record); /* size */
    __auto_type loaded = precip_map_find(&reader->loaded, precip_cursor_u64(&record));
    if (record.failed || !loaded)
        return;
    struct jit_function function = reader->found->items[loaded->function];
    function.run_addr = new_addr;
    function.time_ns = time_ns;
    add_function(reader->found, function, function.size);
}

static void read_debug_info(struct dump_reader *reader, struct precip_cursor record)
{
    struct precip_cursor whole = record;
    uint64_t code_addr = precip_cursor_u64(&record);
    precip_map_put(&reader->lines, code_addr, NULL)->record = whole;
    precip_cursor_u64(&record); /* the number of entries */
    uint64_t first_offset = precip_cursor_u64(&record) - code_addr;
    reader->least_line_offset = MIN(reader->least_line_offset, first_offset);
}

void jit_parse_dump(struct precip_bytes dump, uint64_t opened_ns, jit_functions *found)
{
    struct precip_cursor file = precip_cursor_over(dump.data, dump.size);
    uint32_t magic = precip_cursor_u32(&file);
    file.swapped = magic != DUMP_MAGIC;
    precip_cursor_u32(&file); /* version */
    uint32_t header_size = precip_cursor_u32(&file);
    precip_cursor_take(&file, 3, sizeof(uint32_t)); /* machine, padding, pid */
    uint64_t created = precip_cursor_u64(&file);
    bool counts_cycles = precip_cursor_u64(&file) & DUMP_USES_CYCLE_COUNTER;
    precip_cursor_take(&file, (uint64_t)header_size - DUMP_HEADER_SIZE, 1);
    if (magic != DUMP_MAGIC && magic != bswap_32(DUMP_MAGIC))
        return;
    struct dump_reader reader = {.found = found, .least_line_offset = UINT64_MAX};
    while (file.left) {
        uint32_t type = precip_cursor_u32(&file);
        uint64_t size = precip_cursor_u32(&file);
        uint64_t time_ns = precip_cursor_u64(&file);
        if (counts_cycles)
            time_ns = 0;
        else if (opened_ns && created && time_ns >= created)
            time_ns += opened_ns - created;
        struct precip_cursor record = precip_cursor_split(&file, size - DUMP_RECORD_HEADER_SIZE);
        if (type == JIT_CODE_LOAD)
            read_load(&reader, record, time_ns);
        else if (type == JIT_CODE_MOVE)
            read_move(&reader, record, time_ns);
        else if (type == JIT_CODE_DEBUG_INFO)
            read_debug_info(&reader, record);
    }
    precip_vec_each (function, found)
        function->line_shift = reader.least_line_offset == ELF_HEADER_SHIFT ? ELF_HEADER_SHIFT : 0;
    precip_map_fini(&reader.loaded);
    precip_map_fini(&reader.lines);
}

struct source_line jit_function_line(const struct jit_function *function, uint64_t offset)
{
    static const char same_file[] = "\xff";
    struct precip_cursor record = function->lines;
    uint64_t loaded_at = precip_cursor_u64(&record) + function->line_shift, best_offset = 0;
    struct source_line best = {0}, entry = {0};
    for (uint64_t count = precip_cursor_u64(&record); count && !record.failed; count--) {
        uint64_t entry_offset = precip_cursor_u64(&record) - loaded_at;
        entry.line = precip_cursor_u32(&record);
        precip_cursor_u32(&record); /* discriminator */
        const char *file = precip_cursor_string(&record);
        entry.file = strcmp(file, same_file) != 0 ? file : entry.file;
        /* Node writes garbage for some functions. */
        if (record.failed || entry_offset > function->size)
            return (struct source_line){0};
        if (entry_offset <= offset && entry_offset >= best_offset) {
            best = entry;
            best_offset = entry_offset;
        }
    }
    return best;
}
