/* The life of a counter, and its counts. */
#include "event/engine.h"

/* The kernel's ids count up from 1, and perf derives others by adding a billion. */
static uint64_t next_id = UINT64_C(1) << 48;

struct precip_error *precip_counter_new(struct precip_engine_event *event, struct precip_context *context,
                                        struct precip_counter **counter)
{
    precip_autofree struct precip_counter *made = calloc(1, sizeof(*made) + event->pmu->driver.counter_size);
    if (!made)
        return precip_error_nomem();
    made->event = event;
    made->context = context;
    made->leader = made;
    made->id = next_id++;
    made->state = PRECIP_STATE_OFF;
    made->enable_on_exec = event->original ? event->original->enable_on_exec : precip_attr_of(made)->enable_on_exec;
    precip_sampling_reset(made);
    PRECIP_TRY(event->pmu->driver.event_init(made));
    precip_sampling_reset(made);
    *counter = precip_move(&made);
    return NULL;
}

void precip_counter_discard(struct precip_counter *counter)
{
    precip_driver_of(counter)->destroy(counter);
    free(counter);
}

static struct precip_counter **link_to(struct precip_counter *leader, const struct precip_counter *member)
{
    struct precip_counter **link = &leader->next_member;
    while (*link != member)
        link = &(*link)->next_member;
    return link;
}

void precip_counter_attach(struct precip_counter *counter, struct precip_counter *leader, bool enabled)
{
    struct precip_engine_event *event = counter->event;
    if (leader) {
        precip_group_schedule_out(leader);
        counter->leader = leader;
        *link_to(leader, NULL) = counter;
    } else {
        TAILQ_INSERT_TAIL(&counter->context->groups, counter, of_context);
    }
    if (event->original)
        LIST_INSERT_HEAD(&event->copies, counter, of_event);
    else
        event->original = counter;
    counter->state = enabled ? PRECIP_STATE_INACTIVE : PRECIP_STATE_OFF;
}

static void detach(struct precip_counter *counter)
{
    if (counter->leader != counter) {
        *link_to(counter->leader, counter) = counter->next_member;
        return;
    }
    for (struct precip_counter *sibling; (sibling = counter->next_member);) {
        counter->next_member = precip_move(&sibling->next_member);
        sibling->leader = sibling;
        TAILQ_INSERT_BEFORE(counter, sibling, of_context);
    }
    TAILQ_REMOVE(&counter->context->groups, counter, of_context);
}

static void add_tally(struct precip_tally *sum, const struct precip_tally *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

void precip_counter_remove(struct precip_counter *counter)
{
    struct precip_context *context = counter->context;
    precip_context_advance(context);
    precip_group_schedule_out(counter->leader);
    detach(counter);
    if (precip_counter_parent(counter)) {
        add_tally(&counter->event->exited, &counter->tally);
        LIST_REMOVE(counter, of_event);
    }
    precip_counter_discard(counter);
    precip_schedule(context);
    precip_context_free_if_empty(context);
}

void precip_counter_switch(struct precip_counter *counter, bool on)
{
    bool is_on = counter->state >= PRECIP_STATE_INACTIVE;
    if (on == is_on || counter->state == PRECIP_STATE_EXIT)
        return;
    precip_context_advance(counter->context);
    precip_group_schedule_out(counter->leader);
    counter->state = on ? PRECIP_STATE_INACTIVE : PRECIP_STATE_OFF;
    precip_schedule(counter->context);
}

enum precip_state precip_counter_effective_state(const struct precip_counter *counter)
{
    return counter->leader->state <= PRECIP_STATE_OFF ? counter->leader->state : counter->state;
}

bool precip_counter_is_here(const struct precip_counter *counter)
{
    int cpu = counter->event->handle.cpu;
    return cpu == PRECIP_ANY_CPU || cpu == counter->context->cpu;
}

size_t precip_group_size(const struct precip_counter *leader)
{
    size_t size = 0;
    for (; leader; leader = leader->next_member)
        size++;
    return size;
}

void precip_counter_read(struct precip_counter *counter)
{
    if (counter->running)
        precip_driver_of(counter)->read(counter);
}

void precip_counter_update(struct precip_counter *counter)
{
    precip_context_advance(counter->context);
    if (!(precip_attr_of(counter)->read_format & PERF_FORMAT_GROUP)) {
        precip_counter_read(counter);
        return;
    }
    struct precip_pmu *pmu = precip_group_pmu(counter->leader);
    if (counter->leader->state != PRECIP_STATE_ACTIVE)
        return;
    pmu->driver.start_txn(pmu, PRECIP_TXN_READ);
    precip_each_member (member, counter->leader)
        precip_counter_read(member);
    pmu->driver.commit_txn(pmu);
}

static struct precip_tally tally_of(const struct precip_counter *counter, bool summed)
{
    if (!summed)
        return counter->tally;
    struct precip_tally sum = counter->event->exited;
    precip_each_instance (instance, counter->event)
        add_tally(&sum, &instance->tally);
    return sum;
}

static uint64_t *put_times(uint64_t *at, uint64_t format, struct precip_tally tally)
{
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        *at++ = tally.enabled_ns;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        *at++ = tally.running_ns;
    return at;
}

static uint64_t *put_tags(uint64_t *at, uint64_t format, const struct precip_engine_event *event)
{
    if (format & PERF_FORMAT_ID)
        *at++ = event->handle.id;
    if (format & PERF_FORMAT_LOST)
        *at++ = event->lost;
    return at;
}

size_t precip_counter_format(struct precip_counter *counter, bool summed, uint64_t *words)
{
    uint64_t format = precip_attr_of(counter)->read_format;
    if (!(format & PERF_FORMAT_GROUP)) {
        struct precip_tally tally = tally_of(counter, summed);
        words[0] = tally.value;
        return put_tags(put_times(words + 1, format, tally), format, counter->event) - words;
    }
    words[0] = precip_group_size(counter->leader);
    uint64_t *at = put_times(words + 1, format, tally_of(counter->leader, summed));
    precip_each_member (member, counter->leader) {
        *at = tally_of(member, summed).value;
        at = put_tags(at + 1, format, member->event);
    }
    return at - words;
}

struct perf_event_attr *precip_counter_attr(struct precip_counter *counter)
{
    return &counter->event->handle.as.attr;
}

struct precip_pmu *precip_counter_pmu(const struct precip_counter *counter)
{
    return counter->event->pmu;
}

void *precip_counter_data(const struct precip_counter *counter)
{
    return (void *)counter->data;
}

pid_t precip_counter_pid(const struct precip_counter *counter)
{
    return counter->context->pid;
}

pid_t precip_counter_tid(const struct precip_counter *counter)
{
    PRECIP_LOCKED();
    return counter->context->tid;
}

int precip_counter_cpu(const struct precip_counter *counter)
{
    PRECIP_LOCKED();
    int bound = counter->event->handle.cpu;
    return bound == PRECIP_ANY_CPU ? counter->context->cpu : bound;
}

struct precip_counter *precip_counter_parent(const struct precip_counter *counter)
{
    return counter->event->original == counter ? NULL : counter->event->original;
}

enum precip_state precip_counter_state(const struct precip_counter *counter)
{
    PRECIP_LOCKED();
    return precip_counter_effective_state(counter);
}

uint64_t precip_counter_period(const struct precip_counter *counter)
{
    PRECIP_LOCKED();
    return counter->sampling.period;
}

void precip_counter_add(struct precip_counter *counter, uint64_t events)
{
    PRECIP_LOCKED();
    counter->tally.value += events;
}
