#include "event/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"

enum { PATH_SIZE = 64, STAT_SIZE = 1024, TIMES_SIZE = 80 };

/* Fields of a stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_REAPED_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_REAPED_MAJOR_FAULTS = 13,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_REAPED_USER_TICKS = 16,
    STAT_REAPED_SYSTEM_TICKS = 17,
    STAT_ADDRESS_SPACE = 23,
    STAT_CPU = 39,
};

bool precip_procfs_is_ours(void)
{
    char pid[PATH_SIZE] = "";
    return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && atoi(pid) == getpid();
}

int precip_procfs_open(pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool precip_procfs_read(int fd, pid_t tid, const char *name, char *text, size_t size)
{
    precip_autoclose int opened = fd < 0 ? precip_procfs_open(tid, name) : -1;
    if (fd < 0 && opened < 0)
        return false;
    ssize_t got = pread(fd < 0 ? opened : fd, text, size - 1, 0);
    text[MAX(got, 0)] = '\0';
    return got > 0;
}

uint64_t precip_procfs_field(const char *text, const char *key, int base)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return strtoull(at + strlen(key), NULL, base);
    return 0;
}

uint64_t precip_procfs_status(pid_t tid, const char *key, int base)
{
    char text[PRECIP_STATUS_SIZE];
    return precip_procfs_read(-1, tid, "status", text, sizeof(text)) ? precip_procfs_field(text, key, base) : 0;
}

bool precip_procfs_parse_stat(const char *text, struct precip_task_stat *stat)
{
    /* The name may hold anything, parentheses included. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || strlen(name_end) < sizeof(") S"))
        return false;
    uint64_t fields[STAT_CPU + 1];
    char *at = (char *)name_end + strlen(") S");
    for (int field = STAT_PARENT; field <= STAT_CPU; field++)
        fields[field] = strtoull(at, &at, 10);
    uint64_t tick_ns = PRECIP_NS_PER_S / sysconf(_SC_CLK_TCK);
    *stat = (struct precip_task_stat){
        .state = name_end[2],
        .parent = fields[STAT_PARENT],
        .cpu = fields[STAT_CPU],
        .address_space_bytes = fields[STAT_ADDRESS_SPACE],
        .own = {fields[STAT_MINOR_FAULTS], fields[STAT_MAJOR_FAULTS], fields[STAT_USER_TICKS] * tick_ns,
                fields[STAT_SYSTEM_TICKS] * tick_ns},
        .reaped = {fields[STAT_REAPED_MINOR_FAULTS], fields[STAT_REAPED_MAJOR_FAULTS],
                   fields[STAT_REAPED_USER_TICKS] * tick_ns, fields[STAT_REAPED_SYSTEM_TICKS] * tick_ns},
    };
    memcpy(stat->comm, name + 1, MIN(name_end - name - 1, PRECIP_COMM_SIZE - 1));
    return true;
}

bool precip_procfs_parse_mapping(const char *line, struct precip_task_mapping *mapping)
{
    char *at;
    *mapping = (struct precip_task_mapping){.size = sizeof(*mapping), .start = strtoull(line, &at, 16)};
    if (*at != '-')
        return false;
    mapping->length = strtoull(at + 1, &at, 16) - mapping->start;
    if (strnlen(at, sizeof(" rwxp")) < sizeof(" rwxp"))
        return false;
    mapping->prot = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) | (at[3] == 'x' ? PROT_EXEC : 0);
    mapping->flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
    mapping->major = strtoul(at, &at, 16);
    if (*at != ':')
        return false;
    mapping->minor = strtoul(at + 1, &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    mapping->path = at + strspn(at, " ");
    return true;
}

bool precip_procfs_stat(int fd, pid_t tid, struct precip_task_stat *stat)
{
    char text[STAT_SIZE];
    return precip_procfs_read(fd, tid, "stat", text, sizeof(text)) && precip_procfs_parse_stat(text, stat);
}

bool precip_procfs_times(int fd, pid_t tid, struct precip_task_times *times)
{
    char text[TIMES_SIZE], *at = text;
    if (!precip_procfs_read(fd, tid, "schedstat", text, sizeof(text)))
        return false;
    times->running_ns = strtoull(at, &at, 10);
    times->queued_ns = strtoull(at, &at, 10);
    times->turns = strtoull(at, &at, 10);
    return true;
}

uint64_t precip_process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) ? 0 : precip_clock_ns(clock);
}

static bool append_pid(precip_pid_list *list, pid_t pid)
{
    if (!precip_vec_try_reserve(list, 1))
        return false;
    list->items[list->len++] = pid;
    return true;
}

bool precip_procfs_threads(pid_t pid, precip_pid_list *threads)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool complete = true;
    for (struct dirent *entry; complete && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            complete = append_pid(threads, atoi(entry->d_name));
    closedir(folder);
    return complete;
}

bool precip_procfs_children(pid_t tid, precip_pid_list *children)
{
    precip_autofree char *text = precip_read_text("/proc/%d/task/%d/children", tid, tid);
    if (!text)
        return false;
    char *at = text;
    for (pid_t child; (child = strtol(at, &at, 10));)
        if (!append_pid(children, child))
            return false;
    return true;
}
