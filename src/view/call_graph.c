#include "view/call_graph.h"

#include <inttypes.h>

#define MARGIN "            "

enum { SHORTEST_NAME = 24 };

/* The position of `word` in a list that ends with NULL, or -1. */
static int position_in(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (!strcmp(words[i], word))
            return i;
    return -1;
}

static bool parse_name(const char *word, struct graph_options *options)
{
    int style = position_in((const char *[]){"none", "graph", "fractal", "flat", "folded", NULL}, word);
    int order = position_in((const char *[]){"caller", "callee", NULL}, word);
    int value = position_in((const char *[]){"percent", "period", "count", NULL}, word);
    if (style >= 0)
        options->style = style;
    else if (order >= 0)
        options->order = ORDER_CALLER + order;
    else if (value >= 0)
        options->value = value;
    else
        return !strcmp(word, "function");
    return true;
}

static bool parse_word(const char *word, struct graph_options *options, bool *has_threshold)
{
    char *end;
    double number = strtod(word, &end);
    if (*end || !(number >= 0 && number <= UINT32_MAX))
        return parse_name(word, options);
    if (*has_threshold)
        options->line_limit = (uint64_t)number;
    else
        options->threshold = number;
    return *has_threshold = true;
}

struct precip_error *graph_options_parse(const char *words, struct graph_options *options)
{
    precip_autofree char *copy = precip_strdup(words);
    bool has_threshold = false;
    for (char *state, *word = strtok_r(copy, ",", &state); word; word = strtok_r(NULL, ",", &state))
        if (!parse_word(word, options, &has_threshold))
            return precip_error_new(
                EINVAL,
                "-g has no setting '%s'; it takes graph, fractal, flat, folded or none, "
                "caller or callee, percent, period or count, a threshold in percent and a limit on lines",
                word);
    return NULL;
}

struct graph {
    const struct screen *screen;
    struct table *table;
    const struct graph_options *options;
    uint64_t lines;
    text_buffer margin;
    PRECIP_VEC(const struct call_node *) path;
};

static bool has_room(const struct graph *graph)
{
    return !graph->options->line_limit || graph->lines < graph->options->line_limit;
}

static double share_of(const struct graph *graph, uint64_t period, const struct call_node *parent)
{
    return percent_of(period, graph->options->style == GRAPH_RELATIVE ? parent->period : graph->table->period);
}

static void print_value(const struct graph *graph, uint64_t period, const struct call_node *parent)
{
    double share = share_of(graph, period, parent);
    if (graph->options->value == VALUE_PERCENT)
        screen_printf(graph->screen, style_of_percent(share), "%.2f%%", share);
    else
        screen_printf(graph->screen, style_of_percent(share), "%" PRIu64, period);
}

static struct call_nodes shown_children(struct graph *graph, struct call_node *node)
{
    struct call_nodes children = table_call_children(graph->table, node);
    while (children.len && share_of(graph, children.items[children.len - 1]->period, node) < graph->options->threshold)
        children.len--;
    return children;
}

static void print_name(const struct graph *graph, const struct call_node *node, size_t used)
{
    const char *name = names_function(graph->table->profile->names, node->function).name;
    size_t width = graph->screen->width;
    precip_autofree char *safe =
        width ? text_fit_symbol(name, MAX(width - MIN(used, width), SHORTEST_NAME)) : text_safe(name);
    fputs(safe, graph->screen->out);
    if (node->inlined)
        screen_printf(graph->screen, STYLE_DIM, " (inlined)");
}

/* With children every function has a row and a graph of its own, so a recursion need not be drawn again. */
static bool repeats(const struct graph *graph, const struct call_node *node)
{
    if (!graph->table->spec.children || graph->options->order == ORDER_CALLEE)
        return false;
    precip_vec_each (above, &graph->path)
        if ((*above)->function == node->function)
            return true;
    return false;
}

static void print_branches(struct graph *graph, struct call_node *parent);

/* Ends the line of `node`, and draws what is below it. */
static void print_subtree(struct graph *graph, struct call_node *node, size_t used)
{
    print_name(graph, node, graph->margin.len + used);
    graph->lines++;
    if (repeats(graph, node) && table_call_children(graph->table, node).len) {
        screen_printf(graph->screen, STYLE_DIM, " (recursion)");
        fputc('\n', graph->screen->out);
        return;
    }
    fputc('\n', graph->screen->out);
    precip_vec_push(&graph->path, node);
    print_branches(graph, node);
    graph->path.len--;
}

static void print_margin(const struct graph *graph, const char *end)
{
    screen_printf(graph->screen, STYLE_DIM, MARGIN "%.*s%s", (int)graph->margin.len, graph->margin.items ?: "", end);
}

static void print_branches(struct graph *graph, struct call_node *parent)
{
    struct call_nodes children = shown_children(graph, parent);
    for (size_t i = 0; i < children.len && has_room(graph); i++) {
        struct call_node *child = children.items[i];
        /* An only child goes straight under its parent, so that a deep chain stays on the page. */
        bool is_only = children.len == 1, is_last = i + 1 == children.len;
        const char *indent = is_only ? "" : is_last ? "   " : "|  ";
        print_margin(graph, is_only ? "" : is_last ? "`--" : "|--");
        print_value(graph, child->period, parent);
        fputs(is_only ? "  " : "--", graph->screen->out);
        precip_vec_append(&graph->margin, indent, strlen(indent));
        print_subtree(graph, child, strlen(MARGIN "|--00.00%--"));
        graph->margin.len -= strlen(indent);
    }
}

static void print_path(struct graph *graph, uint64_t period, const struct call_node *last)
{
    bool folded = graph->options->style == GRAPH_FOLDED;
    fputs(folded ? "" : MARGIN, graph->screen->out);
    print_value(graph, period, last);
    fputc(folded ? ' ' : '\n', graph->screen->out);
    for (size_t i = 0; i < graph->path.len; i++) {
        fputs(!folded ? MARGIN "    " : i ? ";" : "", graph->screen->out);
        print_name(graph, graph->path.items[i], 0);
        fputs(folded ? "" : "\n", graph->screen->out);
    }
    fputc('\n', graph->screen->out);
    graph->lines++;
}

/* Each whole stack by itself. */
static void print_paths(struct graph *graph, struct call_node *node)
{
    struct call_nodes all = table_call_children(graph->table, node), shown = shown_children(graph, node);
    uint64_t ends_here = node->period;
    for (size_t i = 0; i < all.len; i++)
        ends_here -= all.items[i]->period;
    if (ends_here && graph->path.len && share_of(graph, ends_here, node) >= graph->options->threshold)
        print_path(graph, ends_here, node);
    for (size_t i = 0; i < shown.len && has_room(graph); i++) {
        precip_vec_push(&graph->path, shown.items[i]);
        print_paths(graph, shown.items[i]);
        graph->path.len--;
    }
}

bool call_graph_print(const struct screen *screen, struct table *table, const struct row *row,
                      const struct graph_options *options)
{
    if (options->style == GRAPH_NONE || percent_of(row->total_period, table->period) < options->threshold)
        return false;
    struct graph graph = {.screen = screen, .table = table, .options = options};
    bool from_caller = options->order ? options->order == ORDER_CALLER : table->spec.children;
    bool from_roots = from_caller && !table->spec.children;
    struct call_node *top = from_roots ? table_call_roots(table, row)
                                       : table_call_tree(table, row, from_caller ? CALLS_TO_CALLEES : CALLS_TO_CALLERS);
    if (!top->is_group)
        precip_vec_push(&graph.path, top);
    if (options->style == GRAPH_FLAT || options->style == GRAPH_FOLDED)
        print_paths(&graph, top);
    else
        print_branches(&graph, top);
    precip_vec_fini(&graph.margin);
    precip_vec_fini(&graph.path);
    return graph.lines;
}
