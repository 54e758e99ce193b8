/* Pages that are only read: the help, the trust summary and the layouts of hot types. */
#include "base/clock.h"
#include "profile/accesses.h"
#include "view/data_types.h"
#include "view/tui/page.h"

enum { KEYS_WIDTH = 19, TYPES_SHOWN = 40, STEP_MS = 10 };

struct reading_page {
    struct page page;
    void (*write)(struct reading_page *reading);
    const struct binding *explained; /* for the help: the keys of the page below */
    const struct type *type;         /* for layouts: the only one to show, or NULL */
    PRECIP_VEC(struct line) lines;
};

static void clear_lines(struct page *page)
{
    struct reading_page *reading = (struct reading_page *)page;
    precip_vec_each (line, &reading->lines)
        line_fini(line);
    precip_vec_fini(&reading->lines);
}

static struct line *new_line(struct reading_page *reading)
{
    return precip_vec_extend(&reading->lines, 1);
}

static void add_paragraph(struct reading_page *reading, const char *lead, size_t indent, const char *text)
{
    precip_autofree char *wrapped = NULL;
    size_t size;
    FILE *out = open_memstream(&wrapped, &size);
    if (!out)
        precip_out_of_memory();
    text_wrap(out, text, MAX(terminal_columns(), indent + 2) - indent - 1, "");
    fclose(out);
    for (char *rest, *part = strtok_r(wrapped, "\n", &rest); part; part = strtok_r(NULL, "\n", &rest), lead = "") {
        struct line *line = new_line(reading);
        line_addf(line, STYLE_HEADING, " %s", lead);
        line_pad(line, indent);
        line_add(line, STYLE_PLAIN, part);
    }
}

static void explain(struct reading_page *reading, const struct binding *bindings)
{
    for (const struct binding *binding = bindings; binding->run; binding++) {
        precip_autofree char *keys = precip_strdup("");
        for (size_t i = 0; i < PRECIP_COUNT(binding->inputs) && binding->inputs[i]; i++) {
            precip_autofree char *earlier = keys, *name = terminal_input_name(binding->inputs[i]);
            keys = precip_format("%s%s ", earlier, name);
        }
        add_paragraph(reading, keys, KEYS_WIDTH, binding->help);
    }
}

static void write_help(struct reading_page *reading)
{
    explain(reading, reading->explained);
    if (reading->page.tui->options.live)
        explain(reading, live_bindings);
    new_line(reading);
    explain(reading, common_bindings);
}

static void write_trust(struct reading_page *reading)
{
    const struct trust *trust = &reading->page.tui->trust;
    precip_vec_each (note, &trust->lines)
        add_paragraph(reading, "•", strlen(" . "), *note);
    if (!trust->lines.len)
        add_paragraph(reading, "", 1, "Nothing casts doubt on these figures.");
}

static void keep_line(void *reading, const struct line *line)
{
    line_append(new_line(reading), line);
}

/* A live profile's hits change at each refresh, so it makes no steps. */
static bool knows_all_fields(const struct tui *tui)
{
    return tui->options.live || tui->typed_hits >= tui->profile->hits.len;
}

static void write_layouts(struct reading_page *reading)
{
    struct tui *tui = reading->page.tui;
    if (!knows_all_fields(tui)) {
        line_addf(new_line(reading), STYLE_DIM, " Finding fields… %.0f%%",
                  percent_of(tui->typed_hits, tui->profile->hits.len));
        return;
    }
    precip_auto(precip_error) *error =
        tui->types ? NULL : hot_types_build(tui->profile, tui->spec.event, &tui->spec.filter, &tui->types);
    if (error) {
        add_paragraph(reading, "", 1, precip_error_message(error));
        return;
    }
    if (tui->spec.raw)
        add_paragraph(reading, "", 1, "These figures stay corrected; only --skid=off gives raw ones.");
    size_t shown = 0;
    precip_vec_each (hot, &tui->types->types) {
        if ((reading->type && hot->type != reading->type) || shown++ >= TYPES_SHOWN)
            continue;
        data_type_lines(tui->types, hot, terminal_columns(), keep_line, reading);
        new_line(reading);
    }
    if (!shown)
        add_paragraph(reading, "", 1, "No samples are blamed on an access to a known type.");
    if (tui->types->remedy)
        add_paragraph(reading, "", 1, tui->types->remedy);
}

static void rebuild(struct page *page)
{
    struct reading_page *reading = (struct reading_page *)page;
    clear_lines(page);
    reading->write(reading);
    page->row_count = reading->lines.len;
}

/* Finding fields can take seconds, so it goes in steps, between which keys are answered. The profile keeps them. */
static bool finish(struct page *page)
{
    struct tui *tui = page->tui;
    if (((struct reading_page *)page)->write != write_layouts || knows_all_fields(tui))
        return false;
    uint64_t deadline_ns = precip_now_ns() + STEP_MS * PRECIP_NS_PER_MS;
    while (!knows_all_fields(tui) && precip_now_ns() < deadline_ns) {
        place_id place = tui->profile->hits.items[tui->typed_hits++].place;
        profile_access_at(tui->profile, names_code(tui->profile->names, place));
    }
    return page->stale = true;
}

static void add_row(struct page *page, size_t row, struct line *line)
{
    line_append(line, &((struct reading_page *)page)->lines.items[row]);
}

static const struct page_type reading_type = {
    .bindings = (const struct binding[]){{{0}, NULL, NULL, NULL}},
    .rebuild = rebuild,
    .add_row = add_row,
    .fini = clear_lines,
    .finish = finish,
};

/* One of these pages replaces another, so that they never pile up. */
static struct reading_page *open_reading(struct page *below, const char *title, void (*write)(struct reading_page *))
{
    struct tui *tui = below->tui;
    if (below->type == &reading_type)
        page_pop(tui);
    struct reading_page *reading = page_push(tui, &reading_type, sizeof(*reading));
    reading->write = write;
    page_set_title(&reading->page, precip_strdup(title));
    return reading;
}

void help_page_open(struct page *page)
{
    const struct binding *explained = page->type->bindings;
    open_reading(page, "Keys", write_help)->explained = explained;
}

void trust_page_open(struct page *page)
{
    open_reading(page, "How far to trust these figures", write_trust);
}

void layout_page_open(struct page *page, const struct type *type)
{
    open_reading(page, type ? type->name : "Hot fields", write_layouts)->type = type;
}
