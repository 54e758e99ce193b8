#include "view/columns.h"

#include <inttypes.h>

#define INLINED_MARK " (inlined)"

static const struct {
    const char *name, *heading;
} figures[COLUMN_KEY] = {
    [COLUMN_CHILDREN] = {"overhead_children", "Children"},
    [COLUMN_OVERHEAD] = {"overhead", "Overhead"},
    [COLUMN_SAMPLES] = {"sample", "Samples"},
    [COLUMN_PERIOD] = {"period", "Period"},
};

bool column_list_holds(const struct column_list *columns, struct column column)
{
    for (size_t i = 0; i < columns->len; i++)
        if (columns->items[i].kind == column.kind && columns->items[i].key == column.key)
            return true;
    return false;
}

void column_list_add(struct column_list *columns, struct column column)
{
    if (!column_list_holds(columns, column))
        columns->items[columns->len++] = column;
}

struct precip_error *column_list_parse(const char *names, struct column_list *columns, struct key_list *keys)
{
    precip_autofree char *copy = precip_strdup(names);
    for (char *state, *name = strtok_r(copy, ", ", &state); name; name = strtok_r(NULL, ", ", &state)) {
        struct column column = {0};
        while (column.kind < COLUMN_KEY && strcmp(figures[column.kind].name, name) != 0)
            column.kind++;
        if (column.kind == COLUMN_KEY) {
            PRECIP_TRY(sort_key_find(name, &column.key));
            PRECIP_TRY(key_list_add(keys, column.key));
        }
        column_list_add(columns, column);
    }
    return NULL;
}

bool column_applies(const struct table *table, struct column column)
{
    return column.kind != COLUMN_CHILDREN || table->spec.children;
}

const char *column_heading(const struct table *table, struct column column)
{
    if (column.kind == COLUMN_KEY)
        return column.key->heading;
    return column.kind == COLUMN_OVERHEAD && table->spec.children ? "Self" : figures[column.kind].heading;
}

static double percent_in(const struct table *table, const struct row *row, struct column column)
{
    return percent_of(column.kind == COLUMN_CHILDREN ? row->total_period : row->period, table->period);
}

static char *key_text(const struct table *table, const struct row *row, const struct sort_key *key, size_t width)
{
    char buffer[KEY_TEXT_MAX];
    size_t position = 0;
    while (table->spec.keys.items[position] != key)
        position++;
    const char *text = key->text(table->profile, row->values[position], buffer);
    if (key == &key_symbol)
        text = names_function(table->profile->names, row->values[position]).signature ?: text;
    const char *tag = key->tag ? key->tag(table->profile, row->values[position]) : "";
    const char *mark = key == &key_symbol && row->inlined ? INLINED_MARK : "";
    size_t taken = strlen(tag) + strlen(mark), room = width > taken ? width - taken : 1;
    precip_autofree char *safe = !width               ? text_safe(text)
                                 : key == &key_symbol ? text_fit_symbol(text, room)
                                                      : text_fit(text, room);
    return precip_format("%s%s%s", tag, safe, mark);
}

char *column_text(const struct table *table, const struct row *row, struct column column, size_t width)
{
    switch (column.kind) {
    case COLUMN_KEY:
        return key_text(table, row, column.key, width);
    case COLUMN_SAMPLES:
        return precip_format("%" PRIu64, row->samples);
    case COLUMN_PERIOD:
        return precip_format("%" PRIu64, row->period);
    default:
        return precip_format("%.2f%%", percent_in(table, row, column));
    }
}

enum style column_style(const struct table *table, const struct row *row, struct column column)
{
    return column.kind <= COLUMN_OVERHEAD ? style_of_percent(percent_in(table, row, column)) : STYLE_PLAIN;
}
