/* Pages that are only read: the help and the trust summary. */
#include "view/tui/page.h"

struct prose_row {
    char *lead, *text;
};

struct prose_page {
    struct page page;
    const struct binding *explained; /* the keys of the page below; NULL on the page of trust */
    PRECIP_VEC(struct prose_row) rows;
};

static void clear_rows(struct page *page)
{
    struct prose_page *prose = (struct prose_page *)page;
    precip_vec_each (row, &prose->rows) {
        free(row->lead);
        free(row->text);
    }
    precip_vec_fini(&prose->rows);
}

static void add_paragraph(struct prose_page *prose, const char *lead, size_t indent, const char *text)
{
    precip_autofree char *wrapped = NULL;
    size_t size;
    FILE *out = open_memstream(&wrapped, &size);
    if (!out)
        precip_out_of_memory();
    text_wrap(out, text, MAX(terminal_columns(), indent + 2) - indent - 1, "");
    fclose(out);
    for (char *rest = wrapped, *part; (part = strsep(&rest, "\n")) && (rest || part == wrapped); lead = "")
        precip_vec_push(&prose->rows,
                        {precip_format(" %s%*s", lead, (int)(indent - 1 - text_width(lead)), ""), precip_strdup(part)});
}

static void explain(struct prose_page *prose, const struct binding *bindings)
{
    enum { KEYS_WIDTH = 19 };
    for (const struct binding *binding = bindings; binding->run; binding++) {
        precip_autofree char *keys = precip_strdup("");
        for (size_t i = 0; i < PRECIP_COUNT(binding->inputs) && binding->inputs[i]; i++) {
            precip_autofree char *earlier = keys, *name = terminal_input_name(binding->inputs[i]);
            keys = precip_format("%s%s ", earlier, name);
        }
        add_paragraph(prose, keys, KEYS_WIDTH, binding->help);
    }
}

static void rebuild(struct page *page)
{
    struct prose_page *prose = (struct prose_page *)page;
    const struct tui *tui = page->tui;
    clear_rows(page);
    if (prose->explained) {
        explain(prose, prose->explained);
        if (tui->options.live)
            explain(prose, live_bindings);
        add_paragraph(prose, "", 1, "");
        explain(prose, common_bindings);
    } else {
        precip_vec_each (note, &tui->trust.lines)
            add_paragraph(prose, "•", 3, *note);
        if (!tui->trust.lines.len)
            add_paragraph(prose, "", 1, "Nothing casts doubt on these figures.");
    }
    page->row_count = prose->rows.len;
}

static void add_row(struct page *page, size_t row, struct line *line)
{
    const struct prose_row *shown = &((struct prose_page *)page)->rows.items[row];
    line_add(line, STYLE_HEADING, shown->lead);
    line_add(line, STYLE_PLAIN, shown->text);
}

static const struct page_type prose_type = {
    .bindings = (const struct binding[]){{{0}, NULL, NULL, NULL}},
    .rebuild = rebuild,
    .add_row = add_row,
    .fini = clear_rows,
};

static void open_prose(struct page *below, const char *title, const struct binding *explained)
{
    struct tui *tui = below->tui;
    if (below->type == &prose_type)
        page_pop(tui);
    struct prose_page *prose = page_push(tui, &prose_type, sizeof(*prose));
    prose->explained = explained;
    page_set_title(&prose->page, precip_strdup(title));
}

void help_page_open(struct page *page)
{
    open_prose(page, "Keys", page->type->bindings);
}

void trust_page_open(struct page *page)
{
    open_prose(page, "How far to trust these figures", NULL);
}
