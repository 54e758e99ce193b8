/* What the kernel refuses to open, refused with the same errno values. */
#include <asm/perf_regs.h>

#include "event/engine.h"

/* Those of Linux 6.1, whichever headers this is built with: the engine lays out no others. */
enum { ATTR_FLAG_BITS = 38, SAMPLE_TYPE_BITS = 25, READ_FORMAT_BITS = 5, BRANCH_TYPE_BITS = 19 };

#if defined(__x86_64__)
#define SEGMENT_REGISTERS (1 << PERF_REG_X86_DS | 1 << PERF_REG_X86_ES | 1 << PERF_REG_X86_FS | 1 << PERF_REG_X86_GS)
#define KNOWN_REGISTERS (((UINT64_C(1) << PERF_REG_X86_64_MAX) - 1) & ~(uint64_t)SEGMENT_REGISTERS)
#elif defined(__aarch64__)
#define KNOWN_REGISTERS ((UINT64_C(1) << PERF_REG_ARM64_MAX) - 1)
#endif

static struct precip_error *refuse(const struct precip_event *request, int code, const char *reason)
{
    return reason ? precip_error_new(code, "cannot open %s: %s", request->name, reason) : NULL;
}

static bool has_unknown_bits(const union precip_attr *as)
{
    const struct perf_event_attr *attr = &as->attr;
    return as->words[PRECIP_ATTR_FLAGS] >> ATTR_FLAG_BITS || attr->sample_type >> SAMPLE_TYPE_BITS ||
           attr->read_format >> READ_FORMAT_BITS || attr->__reserved_2 ||
           (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && attr->branch_sample_type >> BRANCH_TYPE_BITS);
}

static bool is_register_mask(uint64_t mask)
{
    return mask && !(mask & ~KNOWN_REGISTERS);
}

static bool is_clock(clockid_t clock)
{
    return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME ||
           clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
}

static const char *sample_mistake(const struct perf_event_attr *attr)
{
    uint64_t fields = attr->sample_type;
    if (attr->freq ? attr->sample_freq > PRECIP_MAX_SAMPLE_RATE : attr->sample_period > INT64_MAX)
        return attr->freq ? "the highest frequency is 100000 Hz" : "the period is too long";
    if (fields & PERF_SAMPLE_BRANCH_STACK && !(attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL))
        return "branch_sample_type names no kind of branch";
    if ((fields & PERF_SAMPLE_REGS_USER && !is_register_mask(attr->sample_regs_user)) ||
        (fields & PERF_SAMPLE_REGS_INTR && !is_register_mask(attr->sample_regs_intr)))
        return "a register mask is empty, or names a register that cannot be sampled";
    if (fields & PERF_SAMPLE_STACK_USER &&
        (attr->sample_stack_user >= UINT16_MAX || attr->sample_stack_user % sizeof(uint64_t)))
        return "the stack size must be a multiple of 8 below 65535";
    if ((fields & PERF_SAMPLE_WEIGHT_TYPE) == PERF_SAMPLE_WEIGHT_TYPE)
        return "WEIGHT and WEIGHT_STRUCT exclude each other";
    if (attr->inherit && fields & PERF_SAMPLE_READ && !(fields & PERF_SAMPLE_TID))
        return "an inherited event that samples READ must sample TID too";
    return NULL;
}

static const char *flag_mistake(const struct perf_event_attr *attr)
{
    if (attr->inherit_thread && !attr->inherit)
        return "inherit_thread needs inherit";
    if (attr->remove_on_exec && attr->enable_on_exec)
        return "remove_on_exec and enable_on_exec exclude each other";
    if (attr->sigtrap && !attr->remove_on_exec)
        return "sigtrap needs remove_on_exec";
    if (attr->use_clockid && !is_clock(attr->clockid))
        return "clockid names no clock that samples can use";
    return NULL;
}

static const char *target_mistake(const struct precip_event *request)
{
    if (request->pid == PRECIP_ALL_TASKS && request->cpu == PRECIP_ANY_CPU)
        return "it needs a task, a CPU or both";
    if (request->cpu != PRECIP_ANY_CPU && (request->cpu < 0 || request->cpu >= sysconf(_SC_NPROCESSORS_CONF)))
        return "there is no such CPU";
    return NULL;
}

struct precip_error *precip_check_attr(const struct precip_event *request)
{
    const struct perf_event_attr *attr = &request->as.attr;
    if (has_unknown_bits(&request->as))
        return refuse(request, EINVAL, "its attr has bits set that the engine does not know");
    PRECIP_TRY(refuse(request, EINVAL, sample_mistake(attr) ?: flag_mistake(attr) ?: target_mistake(request)));
    if (attr->sigtrap || attr->aux_output)
        return refuse(request, EOPNOTSUPP, "only the kernel's PMUs have sigtrap and aux_output");
    return NULL;
}

bool precip_same_clock(const struct perf_event_attr *one, const struct perf_event_attr *other)
{
    return one->use_clockid == other->use_clockid && (!one->use_clockid || one->clockid == other->clockid);
}

static bool has_rival(const struct precip_counter *counter)
{
    int cpu = counter->event->handle.cpu;
    precip_each_counter (other, counter->context) {
        int other_cpu = other->event->handle.cpu;
        if (other->event->pmu == counter->event->pmu &&
            (cpu == other_cpu || cpu == PRECIP_ANY_CPU || other_cpu == PRECIP_ANY_CPU))
            return true;
    }
    return false;
}

static struct precip_error *check_capabilities(const struct precip_counter *counter)
{
    const struct precip_event *request = &counter->event->handle;
    const struct perf_event_attr *attr = &request->as.attr;
    const struct precip_pmu *pmu = counter->event->pmu;
    bool on_task = counter->context->tid > 0, excludes = attr->exclude_user || attr->exclude_kernel ||
                                                         attr->exclude_hv || attr->exclude_idle || attr->exclude_host ||
                                                         attr->exclude_guest;
    if (excludes && !precip_pmu_can(pmu, PRECIP_PMU_EXCLUDES))
        return refuse(request, EINVAL, "its PMU cannot tell modes apart; leave out :u, :k and their like");
    if (on_task && precip_pmu_can(pmu, PRECIP_PMU_SYSTEM_WIDE))
        return refuse(request, EINVAL, "its PMU counts the whole system and no single task; use -a");
    if (!on_task && precip_pmu_can(pmu, PRECIP_PMU_TASKS_ONLY))
        return refuse(request, EINVAL, "its PMU counts tasks and no whole CPU; name a command or a process");
    if (attr->sample_period && !precip_pmu_can(pmu, PRECIP_PMU_SAMPLES))
        return refuse(request, EOPNOTSUPP, "its PMU can count but not sample");
    if (precip_pmu_can(pmu, PRECIP_PMU_EXCLUSIVE) && has_rival(counter))
        return refuse(request, EBUSY, "its PMU serves one event at a time");
    return NULL;
}

static const char *group_mistake(const struct precip_counter *counter, struct precip_counter *leader)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    const struct precip_pmu *pmu = counter->event->pmu, *hardware = precip_group_hardware(leader);
    if (leader->leader != leader)
        return "the event given as its leader is a member of another group";
    if (leader->context != counter->context || leader->event->handle.cpu != counter->event->handle.cpu)
        return "a group has one task and one CPU";
    if (attr->inherit != precip_attr_of(leader)->inherit || !precip_same_clock(attr, precip_attr_of(leader)))
        return "a group has one clock, and is inherited whole or not at all";
    if (attr->pinned || attr->exclusive)
        return "only a group's leader can be pinned or exclusive";
    if (hardware && hardware != pmu && !precip_pmu_can(pmu, PRECIP_PMU_SOFTWARE))
        return "a group cannot use the counters of two PMUs";
    return NULL;
}

struct precip_error *precip_check_placement(const struct precip_counter *counter, struct precip_counter *leader)
{
    const struct precip_event *request = &counter->event->handle;
    PRECIP_TRY(check_capabilities(counter));
    if (!leader)
        return NULL;
    PRECIP_TRY(refuse(request, EINVAL, group_mistake(counter, leader)));
    uint64_t formats = request->as.attr.read_format;
    precip_each_member (member, leader)
        formats |= precip_attr_of(member)->read_format;
    if (precip_read_words(formats, precip_group_size(leader) + 1) * sizeof(uint64_t) > PRECIP_READ_BYTES_MAX)
        return refuse(request, E2BIG, "its group would be too large to read");
    return NULL;
}
