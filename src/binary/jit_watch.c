/* Holds on to a running process's JIT logs, dates the lines of its perf map, and keeps both when it ends. */
#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "binary/jit.h"

/* The descriptors are O_PATH ones, which open nothing, or -1. */
struct jit_watch {
    int32_t inner_pid; /* as the process knows itself */
    int tmp_fd;        /* its /tmp, if that is not ours */
    int map_fd, dump_fd;
    uint64_t map_size, checked_ns;
    PRECIP_VEC(struct jit_map_date) dates;
};

int32_t jit_inner_pid(int32_t pid)
{
    precip_autofree char *status = precip_read_text("/proc/%d/status", pid);
    char *line = status ? strstr(status, "\nNSpid:") : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (int32_t)strtol(last, NULL, 10) : pid;
}

static int hold_private_tmp(int32_t pid)
{
    precip_autofree char *path = precip_format("/proc/%d/root/tmp", pid);
    struct stat theirs, ours;
    if (!stat(path, &theirs) && !stat("/tmp", &ours) && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)
        return -1;
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Links are not followed, since anyone can put one in /tmp. */
static void hold_map(struct jit_watch *watch)
{
    if (watch->map_fd >= 0)
        return;
    precip_autofree char *path = precip_format("%sperf-%d.map", watch->tmp_fd < 0 ? "/tmp/" : "", watch->inner_pid);
    watch->map_fd = openat(watch->tmp_fd, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

void jit_watch_start(struct binary *binary)
{
    struct jit *jit = binary->jit;
    jit->watch = precip_new(struct jit_watch);
    *jit->watch = (struct jit_watch){jit_inner_pid(jit->pid), hold_private_tmp(jit->pid), .map_fd = -1, .dump_fd = -1};
    hold_map(jit->watch);
    precip_vec_push(&binary->store->watched_jits, binary);
}

void jit_watch_dump(struct binary *binary)
{
    struct jit *jit = binary->jit;
    precip_autofree char *inside = precip_format("/proc/%d/root%s", jit->pid, jit->dump_path);
    if ((jit->watch->dump_fd = open(inside, O_PATH | O_NOFOLLOW | O_CLOEXEC)) < 0)
        jit->watch->dump_fd = open(jit->dump_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static struct precip_bytes map_held(int fd)
{
    precip_autofree char *path = precip_format("/proc/self/fd/%d", fd);
    struct precip_bytes bytes = {0};
    if (fd >= 0)
        precip_error_free(precip_map_file(path, &bytes));
    return bytes;
}

struct cache_entry jit_watch_map(struct binary *binary)
{
    struct jit_watch *watch = binary->jit->watch;
    hold_map(watch);
    return (struct cache_entry){{
        [JIT_MAP] = map_held(watch->map_fd),
        [JIT_MAP_DATES] = {(const uint8_t *)watch->dates.items, watch->dates.len * sizeof(*watch->dates.items)},
        [JIT_DUMP] = map_held(watch->dump_fd),
    }};
}

void jit_watch_unmap(struct cache_entry *logs)
{
    precip_unmap_file(&logs->parts[JIT_MAP]);
    precip_unmap_file(&logs->parts[JIT_DUMP]);
}

void jit_watch_stop(struct binary *binary)
{
    struct jit_watch *watch = binary->jit->watch;
    if (!watch)
        return;
    if (binary->store->keeps_jit_logs) {
        struct cache_entry logs = jit_watch_map(binary);
        if (logs.parts[JIT_MAP].size || logs.parts[JIT_DUMP].size)
            cache_save(&binary->store->cache, binary_cache_key(binary).hex, KEPT_JIT, &logs);
        jit_watch_unmap(&logs);
    }
    precip_cleanup_fd(&watch->tmp_fd);
    precip_cleanup_fd(&watch->map_fd);
    precip_cleanup_fd(&watch->dump_fd);
    precip_vec_fini(&watch->dates);
    free(precip_move(&binary->jit->watch));
}

static void date_new_lines(struct jit_watch *watch, uint64_t now_ns)
{
    struct stat status;
    hold_map(watch);
    if (watch->map_fd >= 0 && !fstat(watch->map_fd, &status) && (uint64_t)status.st_size != watch->map_size) {
        if ((uint64_t)status.st_size < watch->map_size)
            watch->map_size = watch->dates.len = 0;
        uint64_t age_ns = MIN(precip_clock_ns(CLOCK_REALTIME) - file_modified_ns(&status), now_ns - watch->checked_ns);
        if (watch->checked_ns)
            precip_vec_push(&watch->dates, (struct jit_map_date){watch->map_size, now_ns - age_ns});
        watch->map_size = status.st_size;
    }
    watch->checked_ns = now_ns;
}

void binary_store_watch_jit(struct binary_store *store, uint64_t now_ns)
{
    size_t running = 0;
    store->keeps_jit_logs = true;
    precip_vec_each (watched, &store->watched_jits) {
        date_new_lines((*watched)->jit->watch, now_ns);
        if (kill((*watched)->jit->pid, 0) && errno == ESRCH)
            jit_watch_stop(*watched);
        else
            store->watched_jits.items[running++] = *watched;
    }
    store->watched_jits.len = running;
}
