#include "pmu/tracer/maps.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/file.h"
#include "event/procfs.h"

/* Code can appear while the size of the address space stays the same, so every so many checks look further. */
enum { THOROUGH_EVERY = 32 };

static const struct precip_task_mapping *find(const struct tracee_maps *maps, uint64_t address)
{
    size_t after = precip_upper_bound(maps->known.items, maps->known.len, start, address);
    const struct precip_task_mapping *mapping = after ? &maps->known.items[after - 1] : NULL;
    return mapping && address - mapping->start < mapping->length ? mapping : NULL;
}

static void remember(struct tracee_maps *maps, struct precip_task_mapping mapping)
{
    if (precip_vec_try_reserve(&maps->known, 1) && (mapping.path = strdup(mapping.path)))
        maps->known.items[maps->known.len++] = mapping;
}

static bool is_known(const struct tracee_maps *maps, const struct precip_task_mapping *mapping)
{
    const struct precip_task_mapping *known = find(maps, mapping->start);
    return known && known->start == mapping->start && known->length == mapping->length &&
           known->file_offset == mapping->file_offset && known->inode == mapping->inode &&
           (mapping->inode || !strcmp(known->path, mapping->path));
}

void precip_maps_scan(struct tracee_maps *maps, pid_t tid, bool announce)
{
    struct tracee_maps found = {.library_kib = precip_procfs_status(tid, "VmLib:", 10),
                                .address_space_bytes = maps->address_space_bytes};
    precip_autofree char *text = precip_read_text("/proc/%d/maps", tid);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct precip_task_mapping mapping;
        if (!precip_procfs_parse_mapping(line, &mapping) || !(mapping.prot & PROT_EXEC))
            continue;
        if (announce && !is_known(maps, &mapping))
            precip_task_mmap(tid, &mapping);
        remember(&found, mapping);
    }
    precip_maps_fini(maps);
    *maps = found;
}

/** A library that is closed often leaves its place to the next one opened. */
static bool is_replaced(const struct precip_task_mapping *mapping, pid_t tid)
{
    char link[PATH_MAX], path[PATH_MAX];
    if (!mapping->inode)
        return false;
    snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
             mapping->start + mapping->length);
    ssize_t length = readlink(link, path, sizeof(path) - 1);
    if (length < 0)
        return errno == ENOENT;
    path[length] = '\0';
    return strcmp(path, mapping->path) != 0;
}

void precip_maps_refresh(struct tracee_maps *maps, pid_t tid)
{
    if (precip_procfs_status(tid, "VmLib:", 10) != maps->library_kib)
        precip_maps_scan(maps, tid, true);
}

void precip_maps_check(struct tracee_maps *maps, pid_t tid, uint64_t ip, uint64_t address_space_bytes)
{
    const struct precip_task_mapping *mapping = find(maps, ip);
    bool suspect = address_space_bytes != maps->address_space_bytes || ++maps->checks % THOROUGH_EVERY == 0;
    maps->address_space_bytes = address_space_bytes;
    if (!mapping || is_replaced(mapping, tid))
        precip_maps_scan(maps, tid, true);
    else if (suspect)
        precip_maps_refresh(maps, tid);
}

void precip_maps_copy(struct tracee_maps *copy, const struct tracee_maps *maps)
{
    *copy = (struct tracee_maps){.library_kib = maps->library_kib};
    precip_vec_each (mapping, &maps->known)
        remember(copy, *mapping);
}

void precip_maps_fini(struct tracee_maps *maps)
{
    precip_vec_each (mapping, &maps->known)
        free((char *)mapping->path);
    precip_vec_fini(&maps->known);
    *maps = (struct tracee_maps){0};
}
