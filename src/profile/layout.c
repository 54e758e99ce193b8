#include "profile/layout.h"

#include <inttypes.h>

#include "fields/part.h"
#include "profile/table.h"

enum { TYPE_PERCENT_MIN = 5, FIELD_PERCENT_MIN = 5, FIELD_SAMPLES_MIN = 10 };

struct builder {
    struct hot_type *type;
    uint64_t next_line; /* the offset of the first cache line that is not marked yet */
};

/** Where the members of one struct go. */
struct level {
    const char *prefix; /* of their paths */
    uint64_t offset;
    unsigned depth;
};

static size_t add_row(struct builder *builder, struct layout_row row)
{
    if (row.offset >= builder->next_line) {
        uint64_t start = row.offset - row.offset % PRECIP_CACHE_LINE;
        precip_vec_push(&builder->type->layout, (struct layout_row){LAYOUT_CACHE_LINE, start, PRECIP_CACHE_LINE,
                                                                    row.depth, .name = "", .type_name = ""});
        builder->next_line = start + PRECIP_CACHE_LINE;
    }
    precip_vec_push(&builder->type->layout, row);
    return builder->type->layout.len - 1;
}

static void add_hole(struct builder *builder, struct level level, uint64_t start, uint64_t end)
{
    if (start < end)
        add_row(builder, (struct layout_row){LAYOUT_HOLE, level.offset + start, end - start, level.depth, .name = "",
                                             .type_name = ""});
}

static void count_field(struct layout_row *row, const struct hot_field *hot)
{
    weight_add(&row->weight, hot->weight);
    row->read_period += hot->read_period;
    row->write_period += hot->write_period;
}

/* What follows `start` in the field's path, or NULL if the path starts otherwise. */
static const char *path_after(const struct hot_field *hot, const char *start)
{
    return strncmp(hot->field->path, start, strlen(start)) != 0 ? NULL : hot->field->path + strlen(start);
}

/* Accesses that may be to any of several members get a row before the first of them. */
static void add_rivals(struct builder *builder, struct level level, const char *path)
{
    precip_vec_each (hot, &builder->type->fields) {
        const char *rest = path_after(*hot, path);
        if (!rest || *rest != '|')
            continue;
        const struct field *field = (*hot)->field;
        struct layout_row row = {
            LAYOUT_MEMBER,         field->offset, field->size, level.depth, .name = path_after(*hot, level.prefix),
            .type_name = "one of", .hot = *hot};
        count_field(&row, *hot);
        add_row(builder, row);
    }
}

/* Returns whether members inside it are touched. */
static bool count_member(const struct builder *builder, struct layout_row *row, const struct member *member,
                         const char *path)
{
    bool is_touched_inside = false;
    precip_vec_each (hot, &builder->type->fields) {
        const char *rest = path_after(*hot, path);
        bool lies_in = (*hot)->field->offset - row->offset < member->size || member->is_open_ended;
        if (!rest || !lies_in || (member->name && !strchr(".[", *rest)) || (!member->name && !*rest))
            continue;
        count_field(row, *hot);
        is_touched_inside |= *rest != '\0';
        if (!*rest && !row->hot)
            row->hot = *hot;
    }
    return is_touched_inside;
}

static void add_members(struct builder *builder, struct type *record, struct level level);

static void add_member(struct builder *builder, struct type *record, const struct member *member, struct level level)
{
    precip_autofree char *path = precip_format("%s%s", level.prefix, member->name ?: "");
    struct layout_row row = {LAYOUT_MEMBER,      level.offset + member->offset,
                             member->size,       level.depth,
                             member->first_bit,  member->bits,
                             member->name ?: "", .type_name = type_member_spelling(record, member)};
    if (member->name)
        add_rivals(builder, level, path);
    bool is_touched_inside = count_member(builder, &row, member, path);
    add_row(builder, row);
    if ((!is_touched_inside && member->name) || level.depth >= PART_DEPTH_MAX)
        return;
    struct type *inner = member->type;
    precip_autofree char *prefix = precip_format("%s%s", path,
                                                 !member->name               ? ""
                                                 : inner->kind == TYPE_ARRAY ? "[]."
                                                                             : ".");
    while (inner->kind == TYPE_ARRAY)
        inner = inner->target;
    add_members(builder, inner, (struct level){prefix, row.offset, level.depth + 1});
}

static void add_members(struct builder *builder, struct type *record, struct level level)
{
    struct members members = type_members(record);
    uint64_t end = 0;
    for (const struct member *member = members.items; member < members.items + members.len; member++) {
        add_hole(builder, level, end, member->offset);
        add_member(builder, record, member, level);
        end = MAX(end, member->offset + member->size);
    }
    /* What follows a nested struct may lie in its padding. */
    if (!level.depth)
        add_hole(builder, level, end, record->size);
}

void layout_build(struct hot_type *type)
{
    struct builder builder = {type, PRECIP_CACHE_LINE};
    if (type_is_record(type->type)) {
        add_members(&builder, type->type, (struct level){.prefix = ""});
        return;
    }
    struct layout_row row = {
        LAYOUT_MEMBER, 0, type->type->size, .name = "", .type_name = type->type->name, .hot = type->fields.items[0]};
    precip_vec_each (hot, &type->fields)
        count_field(&row, *hot);
    add_row(&builder, row);
}

static bool is_worth_moving(const struct hot_type *type, const struct hot_field *hot)
{
    return !hot->field->in_array && hot->weight.samples >= FIELD_SAMPLES_MIN &&
           percent_of(hot->weight.period, type->weight.period) >= FIELD_PERCENT_MIN;
}

void layout_advise(struct hot_types *types, const struct hot_type *type)
{
    precip_autofree char *names = precip_strdup("");
    const struct hot_field *first = NULL;
    uint64_t bytes = 0, period = 0;
    bool is_split = false, is_written = false, is_shared = false;
    precip_vec_each (each, &type->fields) {
        const struct hot_field *hot = *each;
        if (!is_worth_moving(type, hot) || bytes + hot->field->size > PRECIP_CACHE_LINE)
            continue;
        precip_autofree char *before = names;
        names = precip_format("%s%s%s (line %" PRIu64 ")", before, first ? ", " : "", hot->field->path,
                              hot->field->offset / PRECIP_CACHE_LINE);
        first = first ?: hot;
        bytes += hot->field->size;
        period += hot->weight.period;
        is_split |= hot->field->offset / PRECIP_CACHE_LINE != first->field->offset / PRECIP_CACHE_LINE;
        is_written |= hot->is_updated;
        is_shared |= hot->tid != first->tid || hot->tid == SEVERAL_THREADS;
    }
    double percent = percent_of(period, types->total.period);
    /* Fields that different threads write may have been parted on purpose. */
    if (!is_split || (is_written && is_shared) || percent < TYPE_PERCENT_MIN)
        return;
    char *text =
        precip_format("Hot fields of %s lie in different cache lines (%.1f%% of samples): %s. They take %" PRIu64
                      " bytes, so side by side they would share one.",
                      type->type->name, percent, names, bytes);
    precip_vec_push(&types->advice, (struct advice){ADVICE_SPLIT_FIELDS, type->type, period, text});
}
