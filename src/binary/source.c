/* Source files, split into lines. */
#include "base/file.h"
#include "binary/internal.h"

#define OUTDATED_LINE "(edited since the recording)"

enum { LARGEST_SOURCE = 256 << 20 };

struct source_file {
    const char *key; /* the interned name in the debug information */
    bool found, outdated;
    PRECIP_VEC(struct precip_bytes) lines;
};

struct sources {
    PRECIP_MAP(struct source_file) files;
};

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    precip_vec_each (file, &sources->files)
        precip_vec_fini(&file->lines);
    precip_map_fini(&sources->files);
    free(sources);
}

/* Unless the file has been found already. It is copied, since an editor may rewrite it at any time. */
static void try_source(struct binary_store *store, struct source_file *file, const char *prefix, const char *rest)
{
    if (file->found || !prefix)
        return;
    precip_autofree char *path = precip_format("%s%s", prefix, rest);
    precip_scoped(precip_unmap_file) struct precip_bytes mapped = {0};
    precip_error_free(precip_map_file(path, &mapped));
    if (!(file->found = mapped.size && mapped.size <= LARGEST_SOURCE))
        return;
    struct precip_bytes text = {precip_arena_copy(&store->strings.arena, mapped.data, mapped.size), mapped.size};
    for (struct precip_cursor unread = text_cursor(text); unread.left;) {
        struct precip_cursor line = take_line(&unread);
        precip_vec_push(&file->lines, (struct precip_bytes){line.at, line.left});
    }
}

/* Where the program was rebuilt too, this is the source of the new build, whose lines have moved. */
static bool was_edited_for_rebuild(const struct binary_store *store, const char *path)
{
    struct stat status;
    return store->has_rebuilt_binary && store->origin.written_ns && !stat(path, &status) &&
           file_modified_ns(&status) > store->origin.written_ns;
}

static void load(struct binary_store *store, struct source_file *file)
{
    precip_autofree char *copy = store->options.source_map ? precip_strdup(store->options.source_map) : NULL;
    for (char *rules = copy, *rule; (rule = strsep(&rules, ","));) {
        const char *old = strsep(&rule, "=");
        if (starts_with(file->key, old))
            try_source(store, file, rule, file->key + strlen(old));
    }
    try_source(store, file, store->options.symfs, file->key);
    file->outdated = !file->found && was_edited_for_rebuild(store, file->key);
    try_source(store, file, "", file->key);
}

struct precip_bytes binary_store_source(struct binary_store *store, struct source_line where)
{
    if (!where.file || !where.line)
        return (struct precip_bytes){0};
    if (!store->sources)
        store->sources = precip_new(struct sources);
    bool is_new;
    struct source_file *file =
        precip_map_put(&store->sources->files, precip_string_intern(&store->strings, where.file), &is_new);
    if (is_new)
        load(store, file);
    if (file->outdated)
        return (struct precip_bytes){(const uint8_t *)OUTDATED_LINE, strlen(OUTDATED_LINE)};
    return where.line <= file->lines.len ? file->lines.items[where.line - 1] : (struct precip_bytes){0};
}
