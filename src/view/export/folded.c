/* Folded stacks, as flame graph tools read them: `comm;root;...;leaf weight`. */
#include "profile/flame.h"
#include "view/export/export.h"
#include "view/format.h"

static void append_frame(text_buffer *path, const char *name)
{
    size_t start = path->len;
    format_safe(path, name);
    /* The format has no quoting. */
    for (size_t i = start; i < path->len; i++)
        if (path->items[i] == ';')
            path->items[i] = ':';
}

struct precip_error *export_folded(FILE *out, struct profile *profile, const struct export_spec *spec)
{
    precip_scoped(flame_fini) struct flame flame = flame_of(profile, spec->event, &spec->filter, spec->inlines);
    precip_scoped(precip_vec_fini) text_buffer path = {0}, lines = {0};
    precip_autovec(size_t) ends = {0}; /* of the path, by depth */
    precip_vec_push(&ends, 0);
    precip_vec_each (node, &flame.nodes) {
        ends.len = node->depth + 1;
        path.len = *precip_vec_last(&ends);
        format_string(&path, node->depth ? ";" : "");
        append_frame(&path, node->name);
        precip_vec_push(&ends, path.len);
        if (!node->self_period)
            continue;
        precip_vec_append(&lines, path.items, path.len);
        precip_vec_push(&lines, ' ');
        format_number(&lines, node->self_period, 10, 0, ' ');
        precip_vec_push(&lines, '\n');
        format_spill(&lines, out);
    }
    format_flush(&lines, out);
    return NULL;
}
