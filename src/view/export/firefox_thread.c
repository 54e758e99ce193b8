#include "view/export/firefox_thread.h"

#include "base/clock.h"
#include "view/format.h"
#include "view/json.h"

/* Every member of a row is an int32_t, so that one function writes any column. */
enum { NONE = -1, JSON_NULL = INT32_MIN };

#define RESOURCE_LIBRARY "1"

struct resource_row {
    int32_t key; /* the library */
    int32_t name;
};

struct function_row {
    int32_t key;
    int32_t name, resource, file;
};

struct frame_row {
    struct frame_key {
        int32_t place, inline_depth;
    } key;
    int32_t function, category, address, line;
};

struct stack_row {
    struct stack_key {
        int32_t prefix, frame;
    } key;
    int32_t category;
};

struct walked_stack {
    stack_id key;
    int32_t row;
};

struct tables {
    FILE *out;
    struct names *names;
    bool inlines;
    text_buffer text;
    struct precip_strings strings;
    PRECIP_MAP(struct resource_row) resources;
    PRECIP_MAP(struct function_row) functions;
    PRECIP_MAP(struct frame_row) frames;
    PRECIP_MAP(struct stack_row) stacks;
    PRECIP_MAP(struct walked_stack) walked;
    PRECIP_VEC(stack_id) pending;
};

static int32_t resource_of(struct tables *tables, const struct binary *binary)
{
    if (!binary)
        return NONE;
    uint32_t row = precip_map_intern(&tables->resources, binary_index(binary), NULL);
    tables->resources.items[row].name = precip_string_id(&tables->strings, binary_name(binary));
    return row;
}

static int32_t function_of(struct tables *tables, const struct frame *frame, const char *file)
{
    bool is_new;
    uint32_t row = precip_map_intern(&tables->functions, frame->function, &is_new);
    struct function function = names_function(tables->names, frame->function);
    if (is_new)
        tables->functions.items[row] = (struct function_row){
            frame->function, precip_string_id(&tables->strings, function.name), resource_of(tables, function.binary),
            file ? (int32_t)precip_string_id(&tables->strings, file) : JSON_NULL};
    return row;
}

static const struct frame_row *frame_of(struct tables *tables, struct frame_key key, const struct frame *frame)
{
    bool is_new;
    struct frame_row *row = precip_map_put(&tables->frames, key, &is_new);
    if (!is_new)
        return row;
    struct code code = names_instruction(tables->names, key.place);
    struct source_line source =
        tables->inlines ? names_frame_line(tables->names, key.place, frame) : (struct source_line){0};
    row->function = function_of(tables, frame, source.file);
    row->category = !code.binary ? CATEGORY_OTHER : binary_is_kernel(code.binary) ? CATEGORY_KERNEL : CATEGORY_USER;
    row->address = code.binary && code.addr <= INT32_MAX ? (int32_t)code.addr : NONE;
    row->line = source.file ? (int32_t)source.line : JSON_NULL;
    return row;
}

static int32_t descend(struct tables *tables, int32_t prefix, place_id place)
{
    struct frames frames = names_frames_at(tables->names, place, tables->inlines);
    for (size_t depth = 0; depth < frames.len; depth++) {
        const struct frame_row *frame =
            frame_of(tables, (struct frame_key){place, depth}, &frames.items[frames.len - 1 - depth]);
        prefix = precip_map_intern(&tables->stacks, ((struct stack_key){prefix, frame - tables->frames.items}), NULL);
        tables->stacks.items[prefix].category = frame->category;
    }
    return prefix;
}

static int32_t stack_of(struct tables *tables, const struct firefox_sample *sample)
{
    const struct walked_stack *known = NULL;
    for (stack_id stack = sample->callers; stack != STACK_EMPTY && !(known = precip_map_find(&tables->walked, stack));
         stack = names_stack(tables->names, stack).caller)
        precip_vec_push(&tables->pending, stack);
    int32_t row = known ? known->row : JSON_NULL;
    while (tables->pending.len) {
        stack_id stack = tables->pending.items[--tables->pending.len];
        row = descend(tables, row, names_stack(tables->names, stack).place);
        precip_map_put(&tables->walked, stack, NULL)->row = row;
    }
    return descend(tables, row, sample->place);
}

static void open_table(struct tables *tables, const char *name, size_t length)
{
    format_printf(&tables->text, ",\"%s\":{\"length\":%zu", name, length);
}

static void open_column(struct tables *tables, const char *name)
{
    format_printf(&tables->text, ",\"%s\":[", name);
}

static void next_cell(struct tables *tables, size_t row)
{
    format_spill(&tables->text, tables->out);
    precip_vec_append(&tables->text, ",", row > 0);
}

static void put_numbers(struct tables *tables, const char *name, const void *rows, size_t offset, size_t stride,
                        size_t count)
{
    open_column(tables, name);
    for (size_t i = 0; i < count; i++) {
        int32_t number;
        memcpy(&number, (const char *)rows + i * stride + offset, sizeof(number));
        next_cell(tables, i);
        if (number < 0)
            format_string(&tables->text, number == JSON_NULL ? "null" : "-1");
        else
            format_number(&tables->text, number, 10, 0, ' ');
    }
    format_string(&tables->text, "]");
}

#define PUT_COLUMN(tables, name, rows, member)                                                                         \
    put_numbers(tables, name, (rows).items, offsetof(__typeof__(*(rows).items), member), sizeof(*(rows).items),        \
                (rows).len)

/* Writes the columns of this comma-separated list, with one value in every row. */
static void put_constants(struct tables *tables, const char *names, const char *value, size_t count)
{
    precip_autofree char *copy = precip_strdup(names);
    for (char *state, *name = strtok_r(copy, ",", &state); name; name = strtok_r(NULL, ",", &state)) {
        open_column(tables, name);
        for (size_t i = 0; i < count; i++) {
            next_cell(tables, i);
            format_string(&tables->text, value);
        }
        format_string(&tables->text, "]");
    }
}

static void close_table(struct tables *tables, const char *null_columns, size_t count)
{
    put_constants(tables, null_columns, "null", count);
    format_string(&tables->text, "}");
}

static void put_thousandths(struct tables *tables, uint64_t thousandths)
{
    format_number(&tables->text, thousandths / 1000, 10, 0, ' ');
    if (thousandths % 1000) {
        format_string(&tables->text, ".");
        format_number(&tables->text, thousandths % 1000, 10, 3, '0');
    }
}

static void put_samples(struct tables *tables, const firefox_samples *samples, double mean_period)
{
    open_table(tables, "samples", samples->len);
    open_column(tables, "stack");
    for (size_t i = 0; i < samples->len; i++) {
        next_cell(tables, i);
        format_number(&tables->text, stack_of(tables, &samples->items[i]), 10, 0, ' ');
    }
    format_string(&tables->text, "],\"time\":[");
    for (size_t i = 0; i < samples->len; i++) {
        next_cell(tables, i);
        put_thousandths(tables, samples->items[i].time_ns / PRECIP_NS_PER_US);
    }
    format_string(&tables->text, "],\"weightType\":\"samples\",\"weight\":[");
    for (size_t i = 0; i < samples->len; i++) {
        next_cell(tables, i);
        put_thousandths(tables, (uint64_t)(1000 * (double)samples->items[i].period / mean_period + 0.5));
    }
    format_string(&tables->text, "]}");
}

static void put_stacks_and_frames(struct tables *tables)
{
    open_table(tables, "stackTable", tables->stacks.len);
    PUT_COLUMN(tables, "prefix", tables->stacks, key.prefix);
    PUT_COLUMN(tables, "frame", tables->stacks, key.frame);
    PUT_COLUMN(tables, "category", tables->stacks, category);
    put_constants(tables, "subcategory", "0", tables->stacks.len);
    close_table(tables, "", tables->stacks.len);

    open_table(tables, "frameTable", tables->frames.len);
    PUT_COLUMN(tables, "address", tables->frames, address);
    PUT_COLUMN(tables, "inlineDepth", tables->frames, key.inline_depth);
    PUT_COLUMN(tables, "category", tables->frames, category);
    PUT_COLUMN(tables, "func", tables->frames, function);
    PUT_COLUMN(tables, "line", tables->frames, line);
    put_constants(tables, "subcategory", "0", tables->frames.len);
    close_table(tables, "nativeSymbol,innerWindowID,implementation,column", tables->frames.len);
}

static void put_functions(struct tables *tables)
{
    open_table(tables, "funcTable", tables->functions.len);
    PUT_COLUMN(tables, "name", tables->functions, name);
    PUT_COLUMN(tables, "resource", tables->functions, resource);
    PUT_COLUMN(tables, "fileName", tables->functions, file);
    put_constants(tables, "isJS,relevantForJS", "false", tables->functions.len);
    close_table(tables, "lineNumber,columnNumber", tables->functions.len);

    open_table(tables, "resourceTable", tables->resources.len);
    PUT_COLUMN(tables, "lib", tables->resources, key);
    PUT_COLUMN(tables, "name", tables->resources, name);
    put_constants(tables, "type", RESOURCE_LIBRARY, tables->resources.len);
    close_table(tables, "host", tables->resources.len);

    open_table(tables, "nativeSymbols", 0);
    close_table(tables, "libIndex,address,name,functionSize", 0);
    open_table(tables, "markers", 0);
    close_table(tables, "data,name,startTime,endTime,phase,category", 0);
}

void firefox_write_tables(FILE *out, struct names *names, const firefox_samples *samples, bool inlines,
                          double mean_period)
{
    struct tables tables = {.out = out, .names = names, .inlines = inlines};
    put_samples(&tables, samples, mean_period);
    put_stacks_and_frames(&tables);
    put_functions(&tables);
    format_string(&tables.text, ",\"stringArray\":");
    format_flush(&tables.text, out);
    struct json_object *strings = json_object_new_array();
    precip_vec_each (text, &tables.strings.texts)
        json_push(strings, json_text(*text));
    json_write(out, strings);

    precip_vec_fini(&tables.text);
    precip_vec_fini(&tables.pending);
    precip_strings_fini(&tables.strings);
    precip_map_fini(&tables.resources);
    precip_map_fini(&tables.functions);
    precip_map_fini(&tables.frames);
    precip_map_fini(&tables.stacks);
    precip_map_fini(&tables.walked);
}
