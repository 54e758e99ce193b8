#include "perfdata/host.h"

#include <glob.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/file.h"

/** The value of the first such line in /proc/cpuinfo; "" if there is none. */
static const char *cpu_field(struct recording *recording, const char *cpuinfo, const char *name)
{
    precip_autofree char *label = precip_format("\n%s\t", name);
    const char *line = strstr(cpuinfo, label);
    const char *value = line ? strstr(line, ": ") : NULL;
    return value ? precip_arena_copy(&recording->arena, value + 2, strcspn(value + 2, "\n")) : "";
}

static void describe_processor(struct recording *recording)
{
    /* Only the first processor's lines: the kernel takes its time over each. */
    char cpuinfo[1024] = "";
    precip_autoclose int fd = precip_open_regular("/proc/cpuinfo");
    if (fd >= 0 && read(fd, cpuinfo, sizeof(cpuinfo) - 1) < 0)
        return;
    recording->cpu_description = cpu_field(recording, cpuinfo, "model name");
    const char *vendor = cpu_field(recording, cpuinfo, "vendor_id");
    precip_autofree char *id =
        *vendor ? precip_format("%s,%s,%s,%s", vendor, cpu_field(recording, cpuinfo, "cpu family"),
                                cpu_field(recording, cpuinfo, "model"), cpu_field(recording, cpuinfo, "stepping"))
                : precip_read_text("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    recording->cpu_id = recording_keep(recording, id);
}

void recording_describe_host(struct recording *recording)
{
    struct utsname system;
    if (!uname(&system)) {
        recording->arch = recording_keep(recording, system.machine);
        recording->hostname = recording_keep(recording, system.nodename);
        recording->os_release = recording_keep(recording, system.release);
    }
    recording->writer_version = "precip " PRECIP_VERSION;
    recording->cpus_available = get_nprocs_conf();
    recording->cpus_online = get_nprocs();
    recording->memory_kib = (uint64_t)get_phys_pages() * getpagesize() / 1024;
    describe_processor(recording);
}

/** Adds the format in `folder`, which is TRACEFS/events/SYSTEM/NAME, if it is that of this tracepoint. */
static bool add_format(struct recording *recording, const char *folder, uint64_t id)
{
    if (precip_read_number(-1, "%s/id", folder) != (long long)id)
        return false;
    precip_autofree char *text = precip_read_text("%s/format", folder);
    if (!text)
        return false;
    precip_autofree char *line_ended = precip_format("%s\n", text);
    precip_autofree char *path = precip_strdup(folder);
    *strrchr(path, '/') = '\0';
    recording_add_format(recording, recording_keep(recording, strrchr(path, '/') + 1), line_ended, strlen(line_ended));
    return true;
}

static bool find_format(struct recording *recording, const char *tracefs, const char *pattern, uint64_t id)
{
    precip_autofree char *folders = precip_format("%s/events/%s", tracefs, pattern);
    precip_scoped(globfree) glob_t found = {0};
    glob(folders, GLOB_NOSORT | GLOB_ONLYDIR, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (add_format(recording, found.gl_pathv[i], id))
            return true;
    return false;
}

struct precip_error *recording_collect_formats(struct recording *recording, const char *tracefs)
{
    precip_vec_each (event, &recording->events) {
        if (event->attr.type != PERF_TYPE_TRACEPOINT)
            continue;
        /* The event's name usually leads to it, which spares a search of thousands of folders. */
        int system = (int)strcspn(event->name, ":");
        const char *name = event->name + system + !!event->name[system];
        precip_autofree char *guess = precip_format("%.*s/%.*s", system, event->name, (int)strcspn(name, ":/"), name);
        if (!find_format(recording, tracefs, guess, event->attr.config) &&
            !find_format(recording, tracefs, "precip*/*", event->attr.config) &&
            !find_format(recording, tracefs, "*/*", event->attr.config))
            return precip_error_new(ENOENT, "cannot find the format of %s under %s", event->name, tracefs);
    }
    return NULL;
}
