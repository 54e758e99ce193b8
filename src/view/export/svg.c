/*
 * A flame graph that is a picture by itself, and can be zoomed and searched where its script may run. The root is at
 * the top, where a page opens however deep the stacks are.
 */
#include <inttypes.h>

#include "assets.h"
#include "profile/flame.h"
#include "view/export/export.h"
#include "view/trust.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW = 17,
    TITLE_ROW = 26,
    NOTE_ROW = 15,
    BASELINE = 12,
    LABEL_INSET = 3,
    SHORTEST_LABEL = 3
};
static const double CHARACTER_WIDTH = 7.25, NARROWEST_FRAME = 0.1;

static void put_escaped(FILE *out, const char *text)
{
    precip_autofree char *safe = text_safe(text);
    for (const char *at = safe; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}

static double width_of(const struct flame *flame, uint64_t period)
{
    return percent_of(period, flame->period) / 100 * (WIDTH - 2 * MARGIN);
}

/* The hue tells the kind of code, and the name picks a shade that stays the same from graph to graph. */
static void put_fill(FILE *out, struct profile *profile, const struct flame_node *node)
{
    enum { USER_HUE = 8, INLINED_HUE = 40, KERNEL_HUE = 190, HUE_SPREAD = 28, LIGHTEST = 76, LIGHT_SPREAD = 12 };
    uint64_t shade = precip_hash(node->name, strlen(node->name));
    const struct binary *binary = node->depth ? names_function(profile->names, node->function).binary : NULL;
    int hue = binary_is_kernel(binary) ? KERNEL_HUE : node->inlined ? INLINED_HUE : USER_HUE;
    fprintf(out, " fill=\"hsl(%d,%d%%,%d%%)\"", hue + (int)(shade % HUE_SPREAD), binary ? 85 : 0,
            LIGHTEST - (int)(shade / HUE_SPREAD % LIGHT_SPREAD));
}

static void put_frame(FILE *out, struct profile *profile, const struct flame *flame, const struct flame_node *node,
                      uint64_t start, int y)
{
    double x = MARGIN + width_of(flame, start), width = width_of(flame, node->total_period);
    fprintf(out, "<g data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\" data-depth=\"%u\"><title>", start,
            node->total_period, node->depth);
    put_escaped(out, node->name);
    fprintf(out, " (%.2f%%)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"",
            percent_of(node->total_period, flame->period), x, y, width, ROW - 1);
    put_fill(out, profile, node);
    fprintf(out, "/><text x=\"%.2f\" y=\"%d\">", x + LABEL_INSET, y + BASELINE);
    double room = (width - LABEL_INSET) / CHARACTER_WIDTH;
    if (room >= SHORTEST_LABEL) {
        precip_autofree char *label = text_fit_symbol(node->name, (size_t)room);
        put_escaped(out, label);
    }
    fputs("</text></g>\n", out);
}

static void put_frames(FILE *out, struct profile *profile, const struct flame *flame, int top)
{
    precip_autovec(uint64_t) next = {0}; /* where the next frame of each depth starts */
    precip_vec_push(&next, 0);
    fprintf(out, "<g id=\"frames\" data-weight=\"%" PRIu64 "\">\n", flame->period);
    precip_vec_each (node, &flame->nodes) {
        uint64_t start = next.items[node->depth];
        next.items[node->depth] += node->total_period;
        next.len = node->depth + 1;
        precip_vec_push(&next, start);
        if (width_of(flame, node->total_period) >= NARROWEST_FRAME)
            put_frame(out, profile, flame, node, start, top + (int)node->depth * ROW);
    }
    fputs("</g>\n", out);
}

static void put_text(FILE *out, const char *attributes, int x, int y, const char *text)
{
    fprintf(out, "<text %s x=\"%d\" y=\"%d\">", attributes, x, y);
    put_escaped(out, text);
    fputs("</text>\n", out);
}

struct precip_error *export_svg(FILE *out, struct profile *profile, const struct export_spec *spec)
{
    precip_scoped(flame_fini) struct flame flame = flame_of(profile, spec->event, &spec->filter, spec->inlines);
    precip_scoped(trust_fini) struct trust trust = trust_of(profile, spec->event);
    const struct profile_event *event = &profile->events.items[spec->event];
    precip_autofree char *title = precip_format("%" PRIu64 " samples of %s", event->samples, event->name);
    int top = TITLE_ROW + (int)trust.lines.len * NOTE_ROW + 2 * ROW, height = top;
    precip_vec_each (node, &flame.nodes)
        if (width_of(&flame, node->total_period) >= NARROWEST_FRAME)
            height = MAX(height, top + (int)(node->depth + 2) * ROW);

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\">\n"
            "<style><![CDATA[\n%s]]></style>\n<rect id=\"page\" width=\"100%%\" height=\"100%%\"/>\n",
            WIDTH, height, asset_svg_css);
    put_text(out, "id=\"title\"", WIDTH / 2, TITLE_ROW, title);
    put_text(out, "id=\"reset\" class=\"button\"", MARGIN, TITLE_ROW, "");
    put_text(out, "id=\"search\" class=\"button\"", WIDTH - MARGIN, TITLE_ROW, "");
    put_frames(out, profile, &flame, top);
    put_text(out, "id=\"details\"", MARGIN, top - ROW / 2, "");
    for (size_t i = 0; i < trust.lines.len; i++)
        put_text(out, "class=\"note\"", MARGIN, TITLE_ROW + ROW + (int)i * NOTE_ROW, trust.lines.items[i]);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_svg_js);
    return NULL;
}
