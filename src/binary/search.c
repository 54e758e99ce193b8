#include "binary/search.h"

#include <limits.h>
#include <stdarg.h>

void search_offer(struct search *search, struct elf_file *file)
{
    if (!file)
        return;
    bool other_build = search->id.size && !build_id_equal(&search->id, &file->build_id);
    search->saw_other_build |= other_build;
    if (!other_build && search->accepts(search, file))
        search->found = store_own_file(search->binary->store, file);
    else
        elf_file_free(file);
}

void search_path(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    size_t length = snprintf(path, sizeof(path), "%s", search->root);
    if (search->found || length >= sizeof(path))
        return;
    va_list args;
    va_start(args, format);
    length += vsnprintf(path + length, sizeof(path) - length, format, args);
    va_end(args);
    if (length < sizeof(path))
        search_offer(search, elf_file_open(path));
}

void search_build_id(struct search *search, const char *folder, const char *ending)
{
    struct build_id_text id = build_id_text(&search->id);
    if (search->id.size)
        search_path(search, "%s/.build-id/%.2s/%s%s", folder, id.hex, id.hex + 2, ending);
}

void search_perf_cache(struct search *search, const char *ending)
{
    const char *roots[] = {search->binary->store->options.symfs, getenv("HOME")};
    for (size_t i = 0; i < PRECIP_COUNT(roots); i++) {
        search->root = roots[i];
        if (search->root)
            search_build_id(search, "/.debug", ending);
    }
}

void search_servers(struct search *search, enum debuginfod_file which)
{
    if (!search->found)
        search_offer(search, debuginfod_fetch(search->binary, &search->id, which));
}

const char *search_symfs(const struct binary *binary)
{
    return binary->store->options.symfs ? binary->store->options.symfs : "";
}

bool search_accept_any(__attribute__((unused)) struct search *search,
                       __attribute__((unused)) const struct elf_file *file)
{
    return true;
}
