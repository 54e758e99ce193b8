/* Source files, split into lines. */
#include "base/file.h"
#include "binary/internal.h"

enum { LARGEST_SOURCE = 256 << 20 };

struct source_file {
    const char *key; /* the interned name in the debug information */
    char *text;
    PRECIP_VEC(uint32_t) line_starts; /* and one past the end */
};

struct sources {
    PRECIP_MAP(struct source_file) files;
};

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    precip_vec_each (file, &sources->files) {
        free(file->text);
        precip_vec_fini(&file->line_starts);
    }
    precip_map_fini(&sources->files);
    free(sources);
}

/* Files of procfs and sysfs claim to be empty or to fill no blocks, and are no source. */
static char *read_source(const char *prefix, const char *rest)
{
    precip_autofree char *path = precip_format("%s%s", prefix, rest);
    struct stat status;
    if (stat(path, &status) || !status.st_size || status.st_size > LARGEST_SOURCE)
        return NULL;
    return precip_read_text("%s", path);
}

static char *read_remapped(const char *source_map, const char *path)
{
    precip_autofree char *copy = precip_strdup(source_map);
    char *text = NULL;
    for (char *rules = copy, *rule; !text && (rule = strsep(&rules, ","));) {
        const char *old = strsep(&rule, "=");
        if (rule && starts_with(path, old))
            text = read_source(rule, path + strlen(old));
    }
    return text;
}

static void load(const struct binary_options *options, struct source_file *file)
{
    if (options->source_map)
        file->text = read_remapped(options->source_map, file->key);
    if (!file->text && options->symfs)
        file->text = read_source(options->symfs, file->key);
    if (!file->text && !(file->text = read_source("", file->key)))
        return;
    const char *at = file->text + utf8_mark_size((struct precip_bytes){(uint8_t *)file->text, strlen(file->text)});
    precip_vec_push(&file->line_starts, at - file->text);
    do {
        at = strchrnul(at, '\n');
        precip_vec_push(&file->line_starts, at + 1 - file->text);
    } while (*at++);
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
        load(&store->options, file);
    if (where.line >= file->line_starts.len)
        return (struct precip_bytes){0};
    uint32_t start = file->line_starts.items[where.line - 1], end = file->line_starts.items[where.line] - 1;
    if (end > start && file->text[end - 1] == '\r')
        end--;
    return (struct precip_bytes){(const uint8_t *)file->text + start, end - start};
}
