#include "record/procfs.h"

#include <dirent.h>

#include "base/file.h"

static void list_numbers(const char *path, pid_list *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t number = strtol(entry->d_name, NULL, 10);
        if (number > 0)
            precip_vec_push(numbers, number);
    }
    closedir(folder);
}

void procfs_processes(pid_list *pids)
{
    list_numbers("/proc", pids);
}

void procfs_threads(pid_t pid, pid_list *tids)
{
    precip_autofree char *path = precip_format("/proc/%d/task", pid);
    list_numbers(path, tids);
}

static const char *value_of(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

bool procfs_status(pid_t tid, struct task_status *status)
{
    precip_autofree char *text = precip_read_text("/proc/%d/status", tid);
    if (!text)
        return false;
    char state = *value_of(text, "\nState:\t");
    *status = (struct task_status){
        .pid = strtol(value_of(text, "\nTgid:"), NULL, 10),
        .parent = strtol(value_of(text, "\nPPid:"), NULL, 10),
        .zombie = state == 'Z' || state == 'X',
        .threads = strtol(value_of(text, "\nThreads:"), NULL, 10),
    };
    return status->pid > 0;
}
