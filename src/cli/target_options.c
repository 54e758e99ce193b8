#include "cli/target_options.h"

#define AT(member) offsetof(struct target_options, member)

const struct cli_option target_options[] = {
    {"pid", 'p', OPTION_TEXT, AT(pids), "PID,...", "measure these running processes", NULL},
    {"tid", 't', OPTION_TEXT, AT(tids), "TID,...", "measure these running threads", NULL},
    {"all-cpus", 'a', OPTION_FLAG, AT(all_cpus), NULL, "measure the whole system", NULL},
    {"cpu", 'C', OPTION_TEXT, AT(cpus), "LIST", "measure what runs on these CPUs, such as 0-3,8", NULL},
    {"cgroup", 'G', OPTION_TEXT, AT(cgroups), "NAME,...", "measure what runs in these cgroups", NULL},
    {"no-inherit", 'i', OPTION_FLAG, AT(no_inherit), NULL, "leave out new threads and child processes", NULL},
    {0},
};
