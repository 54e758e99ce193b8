#include "record/session.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "base/file.h"
#include "perfdata/host.h"
#include "precip/pmu.h"
#include "record/access.h"
#include "record/symbol_events.h"

static int probe(struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    return access_try(attr, false);
}

static struct kernel_abilities probe_kernel(void)
{
    if (!probe((struct perf_event_attr){.build_id = 1, .read_format = PERF_FORMAT_LOST}))
        return (struct kernel_abilities){.samples_kernel = true, .build_ids = true, .counts_lost = true};
    if (access_is_refusal(probe((struct perf_event_attr){.exclude_kernel = 1})))
        return (struct kernel_abilities){.denied = true};
    return (struct kernel_abilities){
        .samples_kernel = !probe((struct perf_event_attr){0}),
        .build_ids = !probe((struct perf_event_attr){.exclude_kernel = 1, .build_id = 1}),
        .counts_lost = !probe((struct perf_event_attr){.exclude_kernel = 1, .read_format = PERF_FORMAT_LOST}),
    };
}

static void close_events(struct session *session)
{
    sampler_fini(&session->sampler);
    plan_fini(&session->plan);
    precip_event_list_free(precip_move(&session->default_list));
}

static struct precip_error *open_list(struct session *session, struct precip_event_list *list)
{
    const struct targets *targets = session->targets;
    bool attached = targets->kind == TARGET_TASKS;
    PRECIP_TRY(symbol_events_bind(list, targets->workload && !attached ? workload_program(targets->workload) : NULL,
                                  attached && targets->threads.len ? targets->threads.items->thread.pid : 0));
    PRECIP_TRY(plan_init(&session->plan, &session->context, list));
    return sampler_open(&session->sampler, &session->plan, session->targets);
}

static struct precip_error *open_named(struct session *session, const char *names)
{
    close_events(session);
    PRECIP_TRY(precip_event_list_new(NULL, &session->default_list));
    PRECIP_TRY(precip_event_list_parse(session->default_list, names));
    return open_list(session, session->default_list);
}

static struct precip_error *open_default_event(struct session *session, bool takes_aux)
{
    const struct record_options *options = session->context.options;
    precip_scoped(event_choices_fini) event_choices choices =
        hardware_default_events(&session->context.hardware, options, takes_aux);
    struct precip_error *error = NULL;
    precip_vec_each (choice, &choices) {
        precip_error_free(error);
        error = open_named(session, *choice);
        if (error)
            continue;
        session->description = hardware_describe(&session->context.hardware, plan_spec(&session->plan, 0));
        return NULL;
    }
    if (options->branch_types || options->call_graph == CALL_GRAPH_LBR)
        return precip_error_wrap(error, "branch records need a processor that keeps them (-g gives stacks anywhere)");
    return error;
}

static struct precip_error *open_events(struct session *session, bool takes_aux)
{
    struct precip_event_list *named = session->context.options->events;
    struct precip_error *error = named ? open_list(session, named) : open_default_event(session, takes_aux);
    /* The kernel's own refusal explains itself; the tracer's leaves open why it was tried. */
    if (!error || !session->plan.event_count || !spec_is_traced(plan_spec(&session->plan, 0)))
        return error;
    precip_autofree char *denial = access_perf_denial();
    return denial ? precip_error_wrap(error, "%s, and the tracer cannot take its place", denial) : error;
}

/* As perf does, ":u" is added to the name of an event that was not allowed into the kernel. */
static char *name_as_opened(const struct precip_event_spec *spec)
{
    const char *colon = strrchr(spec->name, ':');
    bool takes_letters = spec->name[strlen(spec->name) - 1] == '/' ||
                         (colon && !spec->tracepoint && !colon[1 + strspn(colon + 1, "pPGHISDWe")]);
    return precip_format("%s%s", spec->name, !spec->narrowed_to_user ? "" : takes_letters ? "u" : ":u");
}

static void describe_command_line(struct recording *recording)
{
    precip_autofclose FILE *words = fopen("/proc/self/cmdline", "re");
    precip_autofree char *word = NULL;
    for (size_t room = 0; words && getdelim(&word, &room, '\0', words) > 0;)
        precip_vec_push(&recording->command_line, recording_keep(recording, word));
}

static void describe_aux_clock(const struct sampler *sampler, struct recording *recording)
{
    precip_vec_each (ring, &sampler->rings) {
        const struct perf_event_mmap_page *page = ring->has_aux ? precip_ring_page(ring->ring) : NULL;
        if (page && page->cap_user_time_zero)
            recording->time_conversion =
                (struct time_conversion){page->time_shift,  page->time_mult, page->time_zero,
                                         page->time_cycles, page->time_mask, page->cap_user_time_short};
    }
}

static struct precip_error *describe(struct session *session)
{
    const struct plan *plan = &session->plan;
    struct recording *recording = session->sampled = recording_new();
    bool has_tracepoints = false;
    recording_describe_host(recording);
    describe_command_line(recording);
    describe_aux_clock(&session->sampler, recording);
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct precip_event_spec *spec = plan_spec(plan, i);
        precip_autofree char *name = name_as_opened(spec);
        recording_add_event(recording, &spec->attr, name, spec->pmu, NULL, 0);
        recording->events.items[i].leader = spec->leader;
        has_tracepoints |= spec->attr.type == PERF_TYPE_TRACEPOINT;
    }
    /* The dummy's records end as all others do, so they can pass for the first event's. */
    precip_vec_each (open, &session->sampler.events)
        if (open->spec < plan->event_count)
            recording_add_id(recording, open->spec, precip_event_id(open->event));
    if (has_tracepoints) {
        const char *tracefs;
        PRECIP_TRY(precip_event_list_tracefs(plan->list, &tracefs));
        PRECIP_TRY(recording_collect_formats(recording, tracefs));
    }
    session->stored = recording_clone(recording);
    for (size_t i = 0; i < plan->event_count; i++) {
        struct perf_event_attr attr = plan_stored_attr(plan, i);
        recording_set_attr(session->stored, i, &attr);
    }
    precip_vec_each (open, &session->sampler.events)
        if (open->spec == plan->event_count)
            recording_add_id(recording, 0, precip_event_id(open->event));
    return NULL;
}

static void tell_of_changes(const struct session *session)
{
    const struct precip_notices *notices = &session->context.options->notices;
    const struct precip_event_spec *first = plan_spec(&session->plan, 0);
    if (session->context.kernel.denied && spec_is_traced(first)) {
        precip_autofree char *denial = access_perf_denial();
        precip_notice(notices, "%s, so CPU time is sampled with the ptrace-based tracer",
                      denial ?: "perf_event_open is denied");
    }
    uint64_t wanted_hz = session->context.options->frequency_hz;
    if (session->plan.asked_hz < wanted_hz && wanted_hz != UINT64_MAX)
        precip_notice(notices, "sampling at %" PRIu64 " Hz, the most that %s allows", session->plan.asked_hz,
                      session->context.kernel.denied ? "the tracer" : "kernel.perf_event_max_sample_rate");
    if (session->plan.slowed)
        precip_notice(notices,
                      "sampling at %" PRIu64
                      " Hz, as little memory may be locked for stacks; raise 'ulimit -l' for more",
                      session->plan.usual_hz);
}

struct precip_error *session_open(struct session *session, const struct record_options *options, char *const *argv,
                                  bool takes_aux)
{
    *session = (struct session){0};
    if (!arch_host())
        return precip_error_new(ENOTSUP, "precip records only on x86-64 and arm64");
    PRECIP_TRY(targets_open(&options->target, argv, &session->targets));
    session->context = (struct plan_context){options, session->targets, hardware_probe(), probe_kernel()};
    session->context.kernel.shows_code = !access("/proc/kcore", R_OK);
    PRECIP_TRY(open_events(session, takes_aux));
    if (session->plan.has_aux && !takes_aux)
        return precip_error_new(ENOTSUP, "Arm SPE can only be recorded to a file: use 'precip record'");
    tell_of_changes(session);
    return describe(session);
}

void session_fini(struct session *session)
{
    close_events(session);
    targets_free(session->targets);
    recording_free(session->sampled);
    recording_free(session->stored);
}

struct precip_error *session_launch(struct session *session)
{
    if (!session->targets->workload)
        return NULL;
    pid_t pid = workload_pid(session->targets->workload);
    if (session->targets->kind == TARGET_TASKS)
        return targets_start(session->targets);
    if (!spec_is_traced(plan_spec(&session->plan, session->plan.tracker)))
        precip_task_exec(pid, pid);
    return symbol_events_start(session->plan.list, session->targets->workload);
}

void session_note_exit(struct session *session)
{
    if (!spec_is_traced(plan_spec(&session->plan, session->plan.tracker)))
        precip_task_exit(workload_pid(session->targets->workload));
}
