#include "record/checkup.h"

#include <glob.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <stdarg.h>

#include "base/file.h"
#include "pmu/builtin.h"
#include "record/access.h"
#include "record/targets.h"

enum { KIB = 1024, MOST_PRECISE = 3, PROBE_PERIOD = 1 << 20, USUAL_RATE_HZ = 4000, USUAL_MLOCK_KIB = 516 };

static const char NEEDS_PERF[] = "needs perf_event_open";
static const char GIVE_A_PMU[] = "use a bare-metal machine, or have the hypervisor expose its PMU";

struct machine {
    char *denial; /* see access_perf_denial */
    int paranoid;
    bool has_counters, has_precision, has_tracer;
};

__attribute__((format(printf, 3, 4))) static struct finding found(enum finding_state state, const char *remedy,
                                                                  const char *format, ...)
{
    struct finding finding = {.state = state, .remedy = remedy};
    va_list args;
    va_start(args, format);
    finding.detail = precip_vformat(format, args);
    va_end(args);
    return finding;
}

static bool has_pmu(const char *pattern)
{
    precip_autofree char *path = precip_format("/sys/bus/event_source/devices/%s", pattern);
    precip_scoped(globfree) glob_t matches = {0};
    return !glob(path, GLOB_NOSORT, NULL, &matches);
}

static struct finding check_perf_event_open(struct machine *machine)
{
    if (!machine->denial)
        return found(FINDING_OK, NULL, "allowed; kernel.perf_event_paranoid is %d", machine->paranoid);
    const char *remedy = "sysctl kernel.perf_event_paranoid=2, or grant CAP_PERFMON";
    if (machine->paranoid == ACCESS_NO_PARANOID)
        remedy = "use a kernel built with CONFIG_PERF_EVENTS";
    else if (access_has_seccomp_filter())
        remedy = "allow it in the seccomp profile; for Docker, run with --cap-add PERFMON";
    return found(FINDING_UNAVAILABLE, remedy, "%s", machine->denial);
}

static struct finding check_kernel_mode(struct machine *machine)
{
    if (!access_try((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, false))
        return found(FINDING_OK, NULL, "time in the kernel is measured too");
    return found(FINDING_UNAVAILABLE, "sysctl kernel.perf_event_paranoid=1, or grant CAP_PERFMON",
                 "user mode only, since kernel.perf_event_paranoid is %d", machine->paranoid);
}

static struct finding check_whole_system(struct machine *machine)
{
    if (!access_try(access_user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK), true))
        return found(FINDING_OK, NULL, "-a, -C and -G work");
    return found(FINDING_UNAVAILABLE, "sysctl kernel.perf_event_paranoid=0, or grant CAP_PERFMON",
                 "your own processes only, since kernel.perf_event_paranoid is %d", machine->paranoid);
}

static struct finding check_counters(struct machine *machine)
{
    machine->has_counters = access_has_hardware_counters();
    if (machine->has_counters)
        return found(FINDING_OK, NULL, "cycles and other hardware events can be counted");
    return found(FINDING_UNAVAILABLE, GIVE_A_PMU, "no hardware PMU, as in most virtual machines");
}

/** Some PMUs sample precisely only with the kernel included, and some users may not include it. */
static bool samples_cycles(unsigned precise_ip, uint64_t branches)
{
    struct perf_event_attr attr = access_user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    attr.sample_period = PROBE_PERIOD;
    attr.sample_type = branches ? PERF_SAMPLE_BRANCH_STACK : PERF_SAMPLE_IP;
    attr.branch_sample_type = branches;
    attr.precise_ip = precise_ip;
    if (!access_try(attr, false))
        return true;
    attr.exclude_kernel = attr.exclude_hv = false;
    return !access_try(attr, false);
}

static struct finding check_precision(struct machine *machine)
{
    unsigned level = MOST_PRECISE;
    while (level && !samples_cycles(level, 0))
        level--;
    machine->has_precision = level || has_pmu("arm_spe_*");
    if (level)
        return found(FINDING_OK, NULL, "%s, up to precise_ip %u", has_pmu("ibs_op") ? "AMD IBS" : "PEBS", level);
    if (machine->has_precision)
        return found(FINDING_OK, NULL, "Arm SPE");
    if (has_pmu("ibs_op"))
        return found(FINDING_UNAVAILABLE, "sysctl kernel.perf_event_paranoid=1, or grant CAP_PERFMON",
                     "AMD IBS is there, but cannot leave the kernel out");
    return found(FINDING_UNAVAILABLE, NULL, "no PEBS, IBS or SPE; precip corrects the skid instead");
}

static struct finding check_branches(struct machine *machine)
{
    if (machine->has_counters && samples_cycles(0, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER))
        return found(FINDING_OK, NULL, "record -b works");
    return found(FINDING_UNAVAILABLE, NULL, "no LBR or the like");
}

static struct finding check_watchpoints(__attribute__((unused)) struct machine *machine)
{
    uint64_t watched = 0;
    struct perf_event_attr attr = access_user_event(PERF_TYPE_BREAKPOINT, 0);
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = (uintptr_t)&watched;
    attr.bp_len = sizeof(watched);
    int code = access_try(attr, false);
    return code ? found(FINDING_UNAVAILABLE, NULL, "mem: events fail: %s", strerror(code))
                : found(FINDING_OK, NULL, "mem: events work");
}

static struct precip_error *try_tracepoint(struct precip_event_list **list, struct precip_event **event)
{
    PRECIP_TRY(precip_event_list_new(NULL, list));
    PRECIP_TRY(precip_event_list_parse(*list, "sched:sched_switch"));
    return precip_spec_open(precip_event_list_at(*list, 0), PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, event);
}

static struct finding check_tracepoints(__attribute__((unused)) struct machine *machine)
{
    struct precip_event_list *list = NULL;
    struct precip_event *event = NULL;
    precip_auto(precip_error) *error = try_tracepoint(&list, &event);
    precip_event_close(event);
    precip_event_list_free(list);
    if (error)
        return found(FINDING_UNAVAILABLE,
                     "run as root, or mount tracefs at /sys/kernel/tracing and let this user read it", "%s",
                     precip_error_message(error));
    return found(has_pmu("uprobe") ? FINDING_OK : FINDING_LIMITED, NULL, "tracefs is readable; %s uprobes, %s kprobes",
                 has_pmu("uprobe") ? "with" : "without", has_pmu("kprobe") ? "with" : "without");
}

static bool kernel_shows_addresses(FILE *symbols)
{
    precip_autofree char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, symbols) > 0)
        if (strcasestr(line, " t "))
            return strtoull(line, NULL, 16);
    return false;
}

static struct finding check_kernel_symbols(struct machine *machine)
{
    precip_autofclose FILE *symbols = fopen("/proc/kallsyms", "re");
    if (symbols && kernel_shows_addresses(symbols))
        return found(FINDING_OK, NULL, "/proc/kallsyms gives addresses");
    if (!symbols)
        return found(FINDING_UNAVAILABLE, "give report the kernel's file with --vmlinux", "there is no /proc/kallsyms");
    return found(FINDING_UNAVAILABLE, "sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1, or grant CAP_SYSLOG",
                 "/proc/kallsyms hides addresses; kernel.kptr_restrict is %lld and kernel.perf_event_paranoid %d",
                 precip_read_number(0, "/proc/sys/kernel/kptr_restrict"), machine->paranoid);
}

static struct finding check_locked_memory(__attribute__((unused)) struct machine *machine)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    long long each_kib = precip_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
    if (limit.rlim_cur == RLIM_INFINITY || access_has_capability(CAP_IPC_LOCK))
        return found(FINDING_OK, NULL, "no limit on ring buffers");
    bool is_small = each_kib + (long long)limit.rlim_cur / KIB / sysconf(_SC_NPROCESSORS_ONLN) < 2 * USUAL_MLOCK_KIB;
    return found(is_small ? FINDING_LIMITED : FINDING_OK,
                 is_small ? "if samples with stacks are lost, raise ulimit -l or kernel.perf_event_mlock_kb" : NULL,
                 "ring buffers may take %lld KiB a CPU, and %ju KiB more in all", each_kib,
                 (uintmax_t)limit.rlim_cur / KIB);
}

static struct finding check_sample_rate(__attribute__((unused)) struct machine *machine)
{
    long long rate = precip_read_number(0, "/proc/sys/kernel/perf_event_max_sample_rate");
    return found(rate < USUAL_RATE_HZ ? FINDING_LIMITED : FINDING_OK,
                 rate < USUAL_RATE_HZ ? "raise kernel.perf_event_max_sample_rate" : NULL, "up to %lld samples a second",
                 rate);
}

/** Seizes a child that is never let run. */
static struct precip_error *try_tracer(void)
{
    precip_auto(targets) *targets = NULL;
    PRECIP_TRY(targets_open(&(struct target_options){0}, (char *[]){"/proc/self/exe", NULL}, &targets));
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .disabled = true};
    struct precip_open_options options = {.size = sizeof(options), .driver = precip_builtin_pmu(&precip_tracer_driver)};
    struct precip_event *event = NULL;
    PRECIP_TRY(precip_event_open(&attr, workload_pid(targets->workload), PRECIP_ANY_CPU, &options, &event));
    precip_event_close(event);
    return NULL;
}

static struct finding check_ptrace(struct machine *machine)
{
    precip_auto(precip_error) *error = try_tracer();
    long long scope = precip_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
    machine->has_tracer = !error;
    if (error)
        return found(FINDING_UNAVAILABLE,
                     "allow ptrace and process_vm_readv; for Docker, run with --cap-add SYS_PTRACE", "%s",
                     precip_error_message(error));
    if (scope && !access_has_capability(CAP_SYS_PTRACE))
        return found(FINDING_LIMITED, "for -p, sysctl kernel.yama.ptrace_scope=0, or grant CAP_SYS_PTRACE",
                     "the tracer can start a command but not attach, since kernel.yama.ptrace_scope is %lld", scope);
    return found(FINDING_OK, NULL, "the tracer can sample without perf_event_open");
}

static const struct check {
    const char *name, *title;
    bool needs_perf;
    struct finding (*run)(struct machine *machine);
} checks[] = {
    {"perf_event_open", "Kernel events", false, check_perf_event_open},
    {"kernel_mode", "Kernel mode", true, check_kernel_mode},
    {"whole_system", "Whole system", true, check_whole_system},
    {"hardware_counters", "Hardware counters", true, check_counters},
    {"precise_sampling", "Precise sampling", true, check_precision},
    {"branch_records", "Branch records", true, check_branches},
    {"watchpoints", "Watchpoints", true, check_watchpoints},
    {"tracepoints", "Tracepoints", true, check_tracepoints},
    {"locked_memory", "Locked memory", true, check_locked_memory},
    {"sample_rate", "Sample rate", true, check_sample_rate},
    {"kernel_symbols", "Kernel symbols", false, check_kernel_symbols},
    {"ptrace", "ptrace", false, check_ptrace},
};

static void conclude(struct checkup *checkup, const struct machine *machine)
{
    if (machine->has_precision) {
        checkup->sampler = "precise";
        checkup->accuracy = "The hardware names the instruction behind each sample.";
    } else if (machine->has_counters && samples_cycles(0, 0)) {
        checkup->sampler = "cycles";
        checkup->accuracy = "Samples come from the cycle counter. They land after their cause, and precip works back.";
    } else if (!machine->denial) {
        checkup->sampler = "timer";
        checkup->accuracy = "Samples come from the kernel's timer. They land after their cause, and precip works back.";
    } else if (machine->has_tracer) {
        checkup->sampler = "tracer";
        checkup->accuracy = "Samples come from ptrace, of one command or process, and stat counts from /proc. Samples "
                            "land after their cause, and precip works back.";
    } else {
        checkup->sampler = "none";
        checkup->accuracy =
            "Nothing can be sampled. stat counts from /proc, and recordings from elsewhere can be read.";
    }
}

struct checkup checkup_run(void)
{
    struct checkup checkup = {0};
    struct machine machine = {.denial = access_perf_denial(), .paranoid = access_paranoid()};
    for (const struct check *check = checks; check < checks + PRECIP_COUNT(checks); check++) {
        struct finding finding =
            check->needs_perf && machine.denial ? found(FINDING_UNAVAILABLE, NULL, NEEDS_PERF) : check->run(&machine);
        finding.name = check->name;
        finding.title = check->title;
        precip_vec_push(&checkup.findings, finding);
    }
    conclude(&checkup, &machine);
    free(machine.denial);
    return checkup;
}

void checkup_fini(struct checkup *checkup)
{
    precip_vec_each (finding, &checkup->findings)
        free(finding->detail);
    precip_vec_fini(&checkup->findings);
}
