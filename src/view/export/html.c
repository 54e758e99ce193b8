/* One self-contained page: the profile as JSON, and the scripts that draw it. */
#include <inttypes.h>

#include "assets.h"
#include "profile/flame.h"
#include "view/annotation.h"
#include "view/export/export.h"
#include "view/export/html_fields.h"
#include "view/export/html_text.h"
#include "view/trust.h"

/* Together these keep the page under 10 MB. */
enum {
    MAX_FUNCTIONS = 8000,
    MAX_FLAME_NODES = 60000,
    MAX_LISTINGS = 300,
    MAX_CODE_BYTES = 4 << 20,
    LAST_CODE_BYTES = 64 << 10,
    WHOLE_FUNCTION_BYTES = 1024,
    CONTEXT = 6,
};

struct page_data {
    struct profile *profile;
    struct table *table;
    struct heat *heat;
    struct json_object *root, *functions;
    PRECIP_MAP(struct listed_function { function_id key; }) listed; /* in the order of `functions` */
};

static void page_data_fini(struct page_data *page)
{
    table_free(page->table);
    heat_free(page->heat);
    json_object_put(page->root);
    precip_map_fini(&page->listed);
}

/* NULL for a function that did not fit. */
static struct json_object *function_object(struct page_data *page, function_id function)
{
    struct listed_function *listed = precip_map_find(&page->listed, function);
    return listed ? json_object_array_get_idx(page->functions, listed - page->listed.items) : NULL;
}

static void add_summary(struct page_data *page)
{
    const struct profile_event *event = &page->profile->events.items[page->table->spec.event];
    html_set_text(page->root, "event", event->name);
    html_set_text(page->root, "processor", event->recording->cpu_description);
    json_set_count(page->root, "samples", event->samples);
    json_set_number(page->root, "seconds", (double)(event->last_time_ns - event->first_time_ns) / 1e9);
    json_set_bool(page->root, "corrected", !page->profile->options.keep_skid);
    precip_scoped(trust_fini) struct trust trust = trust_of(page->profile, page->table->spec.event);
    json_set_count(page->root, "warnings", trust.warnings);
    struct json_object *notes = json_set_array(page->root, "trust");
    precip_vec_each (note, &trust.lines)
        html_push_text(notes, *note);
}

static void add_functions(struct page_data *page)
{
    const struct table *table = page->table;
    page->functions = json_set_array(page->root, "functions");
    json_set_count(page->root, "omittedFunctions", table->rows.len - MIN(table->rows.len, MAX_FUNCTIONS));
    for (size_t i = 0; i < MIN(table->rows.len, MAX_FUNCTIONS); i++) {
        const struct row *row = &table->rows.items[i];
        struct function function = names_function(page->profile->names, row->values[0]);
        struct json_object *object = json_push_object(page->functions);
        precip_autofree char *name = text_fit_symbol(function.name, HTML_TEXT_WIDTH);
        precip_map_put(&page->listed, row->values[0], NULL);
        json_set_text(object, "name", name);
        html_set_text(object, "dso", dso_name(function.binary));
        json_set_number(object, "self", percent_of(row->period, table->period));
        json_set_number(object, "total", percent_of(row->total_period, table->period));
        json_set_count(object, "samples", row->samples);
        if (row->inlined)
            json_set_bool(object, "inlined", true);
        if (binary_is_kernel(function.binary))
            json_set_bool(object, "kernel", true);
    }
}

static void add_raw_shares(struct page_data *page)
{
    precip_vec_each (hot, &page->heat->functions) {
        struct json_object *object = function_object(page, hot->id);
        if (object)
            json_set_number(object, "raw",
                            json_object_get_double(json_object_object_get(object, "raw")) +
                                percent_of(hot->recorded.period, page->heat->total.period));
    }
}

/* The least weight that leaves no more nodes than fit. A node is never heavier than its parent. */
static uint64_t flame_threshold(const struct flame *flame)
{
    for (uint64_t threshold = 1;; threshold += threshold / 2 + 1) {
        size_t count = 0;
        precip_vec_each (node, &flame->nodes)
            count += node->total_period >= threshold;
        if (count <= MAX_FLAME_NODES)
            return threshold;
    }
}

/* Three items a node, in the order of the tree: its depth, its function's index or else its name, and its period. */
static void add_flame(struct page_data *page)
{
    const struct table_spec *spec = &page->table->spec;
    precip_scoped(flame_fini) struct flame flame = flame_of(page->profile, spec->event, &spec->filter, spec->inlines);
    struct json_object *nodes = json_set_array(page->root, "flame");
    uint64_t threshold = flame_threshold(&flame);
    uint32_t pruned_depth = UINT32_MAX;
    precip_vec_each (node, &flame.nodes) {
        if (node->depth > pruned_depth)
            continue;
        struct listed_function *listed = node->depth ? precip_map_find(&page->listed, node->function) : NULL;
        bool is_omitted = node->depth && !listed && page->table->rows.len > MAX_FUNCTIONS &&
                          names_function(page->profile->names, node->function).binary;
        pruned_depth = node->total_period < threshold || is_omitted ? node->depth : UINT32_MAX;
        if (pruned_depth == node->depth)
            continue;
        precip_autofree char *name = listed ? NULL : text_fit_symbol(node->name, HTML_TEXT_WIDTH);
        json_object_array_add(nodes, json_object_new_uint64(node->depth));
        json_object_array_add(nodes, listed ? json_object_new_uint64(listed - page->listed.items) : json_text(name));
        json_object_array_add(nodes, json_object_new_uint64(node->total_period));
    }
    json_set_count(page->root, "period", page->table->period);
}

static void set_figures(struct json_object *object, const struct listing *listing, const struct listing_insn *insn)
{
    struct listing_shares shares = listing_shares(listing, insn->blamed, insn->recorded, PERCENT_LOCAL_PERIOD);
    json_set_number(object, "percent", shares.percent);
    json_set_number(object, "raw", shares.raw_percent);
    json_set_count(object, "samples", insn->blamed.samples);
    if (annotation_is_rough(insn->blamed, shares))
        json_set_number(object, "margin", shares.margin);
    precip_autofree char *origin = annotation_origin(listing, insn, false);
    if (origin)
        html_set_text(object, "origin", origin);
}

static void set_source(struct json_object *object, const struct listing *listing, struct source_line source)
{
    precip_autofree char *where = precip_format("%s:%u", basename(source.file), source.line);
    precip_autofree char *text = annotation_source_text(listing, source);
    html_set_text(object, "line", where);
    if (*text)
        html_set_text(object, "source", text);
}

static void set_jump(struct page_data *page, struct json_object *object, const struct listing *listing,
                     const struct listing_insn *insn)
{
    if (insn->lane >= 0)
        json_set_count(object, "lane", insn->lane);
    if (insn->target != LISTING_NO_INSN) {
        json_set_count(object, "target", insn->target);
    } else if (insn->target_addr) {
        struct code target = {listing->function->binary, insn->target_addr};
        struct listed_function *callee = precip_map_find(&page->listed, heat_cold_function(page->profile, target).id);
        if (callee && callee->key != listing->function->id)
            json_set_count(object, "callee", callee - page->listed.items);
    }
}

static void add_insn(struct page_data *page, struct json_object *insns, const struct listing *listing, uint32_t index)
{
    const struct listing_insn *insn = &listing->insns.items[index];
    struct json_object *object = json_push_object(insns);
    precip_autofree char *addr = precip_format("%" PRIx64, insn->addr);
    json_set_text(object, "at", addr);
    html_set_text(object, "text", insn->text);
    if (insn->skipped_before)
        json_set_count(object, "skipped", insn->skipped_before);
    if (insn->blamed.samples || insn->recorded.samples)
        set_figures(object, listing, insn);
    if (annotation_starts_line(listing, index))
        set_source(object, listing, insn->source);
    if (insn->field)
        html_set_text(object, "field", insn->field);
    set_jump(page, object, listing, insn);
}

static struct json_object *code_of(struct page_data *page, const struct hot_function *function, uint32_t context)
{
    precip_auto(listing) *listing = listing_build(
        page->heat, function, &(struct listing_options){.context = context, .source = true, .fields = true});
    struct json_object *code = json_object_new_object(), *insns = json_set_array(code, "instructions");
    if (listing->problem)
        html_set_text(code, "problem", listing->problem);
    for (uint32_t i = 0; i < listing->insns.len; i++)
        add_insn(page, insns, listing, i);
    return code;
}

static size_t json_size(struct json_object *object)
{
    size_t size;
    json_object_to_json_string_length(object, JSON_C_TO_STRING_PLAIN, &size);
    return size;
}

/* NULL if even the sampled instructions alone do not fit in the room, from which the code's size is taken. */
static struct json_object *code_within(struct page_data *page, const struct hot_function *function, size_t *room)
{
    const uint32_t contexts[] = {function->end - function->start <= WHOLE_FUNCTION_BYTES ? LISTING_WHOLE : CONTEXT, 0};
    for (size_t i = 0; i < PRECIP_COUNT(contexts); i++) {
        precip_auto(json_object) *code = code_of(page, function, contexts[i]);
        size_t size = json_size(code);
        if (size <= *room) {
            *room -= size;
            return precip_move(&code);
        }
    }
    return NULL;
}

static void add_listings(struct page_data *page)
{
    size_t room = MAX_CODE_BYTES, count = MIN(page->heat->functions.len, MAX_LISTINGS);
    for (size_t i = 0; i < count && room >= LAST_CODE_BYTES; i++) {
        profile_progress(page->profile, i, count);
        const struct hot_function *function = &page->heat->functions.items[i];
        struct json_object *object = function_object(page, function->id), *code;
        if (object && !json_object_object_get(object, "code") && (code = code_within(page, function, &room)))
            json_object_object_add(object, "code", code);
    }
    profile_progress(page->profile, count, count);
}

/* Only "</" can end the data's element, and only "<!" can start the state in which the real end is missed. */
static void write_data(FILE *out, struct json_object *root)
{
    const char *text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
    for (const char *bracket; (bracket = strchr(text, '<')); text = bracket + 1) {
        fwrite(text, 1, bracket - text, out);
        fputs(bracket[1] == '/' || bracket[1] == '!' ? "\\u003c" : "<", out);
    }
    fputs(text, out);
}

struct precip_error *export_html(FILE *out, struct profile *profile, const struct export_spec *spec)
{
    precip_scoped(page_data_fini) struct page_data page = {.profile = profile, .root = json_object_new_object()};
    struct table_spec functions = {.keys = {{&key_symbol}, 1},
                                   .event = spec->event,
                                   .filter = spec->filter,
                                   .children = true,
                                   .inlines = spec->inlines};
    PRECIP_TRY(table_build(profile, &functions, &page.table));
    precip_auto(hot_types) *types = NULL;
    PRECIP_TRY(hot_types_build(profile, spec->event, &spec->filter, &types));
    html_add_fields(page.root, types);
    page.heat = heat_build(profile, spec->event, &spec->filter);
    add_summary(&page);
    add_functions(&page);
    add_raw_shares(&page);
    add_flame(&page);
    add_listings(&page);

    fprintf(out, "%s<style>\n%s</style>\n<script id=\"profile\" type=\"application/json\">", asset_page_html,
            asset_page_css);
    write_data(out, page.root);
    fputs("</script>\n", out);
    const char *const scripts[] = {asset_page_dom_js,  asset_page_flame_js,  asset_page_table_js,
                                   asset_page_code_js, asset_page_fields_js, asset_page_main_js};
    for (size_t i = 0; i < PRECIP_COUNT(scripts); i++)
        fprintf(out, "<script>\n%s</script>\n", scripts[i]);
    return NULL;
}
