/* The sysfs and tracefs trees of a made-up hybrid machine, in one folder. The fuzzer of event names uses it too. */
#pragma once

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/scope.h"

#define FAKE_PMU(name) "bus/event_source/devices/" name

static const char *const fake_machine_files[][2] = {
    {FAKE_PMU("cpu_core/type"), "4"},
    {FAKE_PMU("cpu_core/cpus"), "0-3"},
    {FAKE_PMU("cpu_core/format/event"), "config:0-7,32-35"},
    {FAKE_PMU("cpu_core/format/umask"), "config:8-15"},
    {FAKE_PMU("cpu_core/format/inv"), "config:23"},
    {FAKE_PMU("cpu_core/format/ldlat"), "config1:0-15"},
    {FAKE_PMU("cpu_core/format/broken"), "config:70"},
    {FAKE_PMU("cpu_core/events/mem-loads"), "event=0xcd,umask=0x1,ldlat=3"},
    {FAKE_PMU("cpu_core/events/by-unit"), "event=1,umask=?"},
    {FAKE_PMU("cpu_atom/type"), "10"},
    {FAKE_PMU("cpu_atom/cpus"), "4-5,8"},
    {FAKE_PMU("cpu_atom/format/event"), "config:0-7"},
    {FAKE_PMU("cpu_atom/events/mem-loads"), "event=0xd0"},
    {FAKE_PMU("uncore_imc_0/type"), "20"},
    {FAKE_PMU("uncore_imc_0/cpumask"), "0"},
    {FAKE_PMU("uncore_imc_0/format/event"), "config:0-7"},
    {FAKE_PMU("uncore_imc_1/type"), "21"},
    {FAKE_PMU("uncore_imc_1/cpumask"), "0"},
    {FAKE_PMU("uncore_imc_1/format/event"), "config:0-7"},
    {FAKE_PMU("uncore_imc_free_running_0/type"), "22"},
    {FAKE_PMU("power/type"), "30"},
    {FAKE_PMU("power/cpumask"), "0,4"},
    {FAKE_PMU("power/format/event"), "config:0-7"},
    {FAKE_PMU("power/events/energy-pkg"), "event=0x02"},
    {FAKE_PMU("power/events/energy-pkg.scale"), "2.5e-10"},
    {FAKE_PMU("power/events/energy-pkg.unit"), "Joules"},
    {FAKE_PMU("arm_spe_0/type"), "40"},
    {FAKE_PMU("arm_spe_0/cpumask"), "0-3"},
    {FAKE_PMU("arm_spe_0/format/inv_event_filter"), "config3:0-63"},
    {"events/sched/enable", "0"},
    {"events/sched/sched_switch/id", "300"},
    {"events/sched/sched_wakeup/id", "301"},
    {"events/irq/softirq_entry/id", "302"},
};

static char fake_machine[] = "/tmp/precip machine XXXXXX";

static int remove_fake_file(const char *path, __attribute__((unused)) const struct stat *status,
                            __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

static void remove_fake_machine(void)
{
    nftw(fake_machine, remove_fake_file, 8, FTW_DEPTH | FTW_PHYS);
}

/** Makes the folder `fake_machine`, which goes when the program exits. */
static void make_fake_machine(void)
{
    if (!mkdtemp(fake_machine) || atexit(remove_fake_machine))
        abort();
    for (size_t i = 0; i < PRECIP_COUNT(fake_machine_files); i++) {
        precip_autofree char *path = precip_format("%s/%s", fake_machine, fake_machine_files[i][0]);
        for (char *slash = path + strlen(fake_machine); (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, S_IRWXU);
        }
        precip_autofclose FILE *file = fopen(path, "w");
        fprintf(file, "%s\n", fake_machine_files[i][1]);
    }
}
