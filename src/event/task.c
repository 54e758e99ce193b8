/* What happens to counters, and which records are written, as tasks fork, exec, map memory and exit. */
#include <sys/mman.h>

#include "event/engine.h"

static bool listens(const struct precip_counter *counter)
{
    return counter->state >= PRECIP_STATE_INACTIVE && precip_counter_is_here(counter);
}

/* Calls `tell` for each enabled counter of the task and of the CPU that it is on. */
static void tell_listeners(struct precip_context *task, void (*tell)(struct precip_counter *, const void *news),
                           const void *news)
{
    struct precip_context *audience[] = {task, precip_context_of_cpu(task->cpu)};
    for (size_t i = 0; i < PRECIP_COUNT(audience) && audience[i]; i++)
        precip_each_counter (counter, audience[i])
            if (listens(counter))
                tell(counter, news);
}

struct task_news {
    uint32_t type;
    const struct precip_context *about;
    uint32_t pid, parent_pid, tid, parent_tid;
};

static void tell_of_task(struct precip_counter *counter, const void *context)
{
    const struct task_news *news = context;
    const struct perf_event_attr *attr = precip_attr_of(counter);
    if (!attr->task && !attr->comm && !attr->mmap && !attr->mmap2 && !attr->mmap_data)
        return;
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
        uint64_t time;
    } body = {news->pid, news->parent_pid, news->tid, news->parent_tid, precip_event_time(counter)};
    precip_write_record(counter, &(struct precip_notice_record){news->type, 0, &body, sizeof(body), NULL, news->about});
}

static bool is_copied(const struct precip_counter *counter, bool to_thread)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    return attr->inherit && counter->state != PRECIP_STATE_EXIT && (to_thread || !attr->inherit_thread) &&
           !precip_pmu_can(counter->event->pmu, PRECIP_PMU_COUNTS_CHILDREN);
}

/* A fork cannot be refused from here, so a member that its driver will not copy is left out. */
static void copy_group(struct precip_counter *leader, struct precip_context *child, bool to_thread)
{
    struct precip_counter *new_leader = NULL, *copy;
    precip_each_member (member, leader) {
        if (!is_copied(member, to_thread))
            continue;
        precip_auto(precip_error) *error = precip_counter_new(member->event, child, &copy);
        if (error)
            continue;
        enum precip_state state = new_leader ? member->state : precip_counter_effective_state(member);
        precip_counter_attach(copy, new_leader, state >= PRECIP_STATE_INACTIVE);
        new_leader = new_leader ? new_leader : copy;
    }
}

void precip_task_fork(pid_t parent_tid, pid_t pid, pid_t tid)
{
    PRECIP_LOCKED();
    struct precip_context *parent = precip_context_of_task(parent_tid), *child = precip_context_of_task(tid);
    if (!parent || parent == child || (child && child->inherited))
        return;
    tell_listeners(parent, tell_of_task,
                   &(struct task_news){PERF_RECORD_FORK, parent, pid, parent->pid, tid, parent_tid});
    if (!child && !(child = precip_context_new(pid, tid, -1)))
        return;
    child->inherited = true;
    child->parent_pid = parent->pid;
    child->parent_tid = parent_tid;
    precip_context_advance(child);
    precip_each_group (leader, parent)
        copy_group(leader, child, pid == parent->pid);
    precip_schedule(child);
    precip_context_free_if_empty(child);
}

static void write_final_read(struct precip_counter *copy)
{
    uint64_t body[1 + PRECIP_READ_BYTES_MAX / sizeof(uint64_t)];
    memcpy(body, (uint32_t[]){copy->context->pid, copy->context->tid}, sizeof(*body));
    size_t words = 1 + precip_counter_format(copy, false, body + 1);
    precip_write_record(
        copy, &(struct precip_notice_record){PERF_RECORD_READ, .body = body, .body_size = words * sizeof(*body)});
}

static struct precip_counter *first_to_retire(struct precip_context *context, bool all)
{
    precip_each_counter (counter, context)
        if (counter->state != PRECIP_STATE_EXIT && (all || precip_attr_of(counter)->remove_on_exec))
            return counter;
    return NULL;
}

/* Copies are folded into their event; originals stay readable. The context may be freed. */
static void retire_counters(struct precip_context *context, bool all)
{
    for (struct precip_counter *counter; (counter = first_to_retire(context, all));) {
        struct precip_engine_event *event = counter->event;
        bool is_last = TAILQ_FIRST(&context->groups) == counter && !precip_next_in_context(counter);
        precip_group_schedule_out(counter->leader);
        counter->state = PRECIP_STATE_EXIT;
        if (precip_counter_parent(counter)) {
            if (precip_attr_of(counter)->inherit_stat)
                write_final_read(counter);
            precip_counter_remove(counter);
        }
        precip_output_check_hangup(event);
        if (is_last)
            return;
    }
}

static void end_task(struct precip_context *task)
{
    precip_each_group (leader, task)
        precip_group_schedule_out(leader);
    tell_listeners(
        task, tell_of_task,
        &(struct task_news){PERF_RECORD_EXIT, task, task->pid, task->parent_pid, task->tid, task->parent_tid});
    struct precip_context *cpu = precip_context_of_cpu(task->cpu);
    precip_context_end(task);
    retire_counters(task, true);
    if (cpu) {
        precip_context_advance(cpu);
        precip_schedule(cpu);
    }
}

void precip_task_exit(pid_t tid)
{
    PRECIP_LOCKED();
    struct precip_context *task = precip_context_of_task(tid);
    if (!task)
        return;
    precip_context_advance(task);
    end_task(task);
}

void precip_task_exec(pid_t pid, pid_t former_tid)
{
    PRECIP_LOCKED();
    struct precip_context *task = precip_context_of_task(former_tid);
    struct precip_context *replaced = former_tid == pid ? NULL : precip_context_of_task(pid);
    if (replaced)
        end_task(replaced);
    if (!task)
        return;
    task->tid = pid;
    precip_context_advance(task);
    precip_each_counter (counter, task) {
        if (counter->enable_on_exec && counter->state == PRECIP_STATE_OFF) {
            precip_group_schedule_out(counter->leader);
            counter->state = PRECIP_STATE_INACTIVE;
        }
        counter->enable_on_exec = false;
    }
    retire_counters(task, false);
    if ((task = precip_context_of_task(pid)))
        precip_schedule(task);
}

void precip_task_migrate(pid_t tid, int cpu)
{
    PRECIP_LOCKED();
    struct precip_context *task = precip_context_of_task(tid);
    if (!task || task->cpu == cpu)
        return;
    struct precip_context *left = precip_context_of_cpu(task->cpu);
    precip_context_advance(task);
    precip_each_group (leader, task)
        if (precip_group_hardware(leader))
            precip_group_schedule_out(leader);
    task->cpu = cpu;
    precip_schedule(task);
    if (left) {
        precip_context_advance(left);
        precip_schedule(left);
    }
}

static void tell_of_name(struct precip_counter *counter, const void *record)
{
    if (precip_attr_of(counter)->comm)
        precip_write_record(counter, record);
}

void precip_task_comm(pid_t tid, const char *comm, bool by_exec)
{
    PRECIP_LOCKED();
    struct precip_context *task = precip_context_of_task(tid);
    if (!task)
        return;
    uint32_t body[] = {task->pid, tid};
    tell_listeners(task, tell_of_name,
                   &(struct precip_notice_record){PERF_RECORD_COMM, by_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, body,
                                                  sizeof(body), comm, task});
}

struct mmap2_body {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor; /* MMAP ends before these */
    uint64_t inode, generation;
    uint32_t prot, flags;
};

static void tell_of_mapping(struct precip_counter *counter, const void *news)
{
    struct precip_notice_record record = *(const struct precip_notice_record *)news;
    const struct perf_event_attr *attr = precip_attr_of(counter);
    if (record.misc & PERF_RECORD_MISC_MMAP_DATA ? !attr->mmap_data : !attr->mmap && !attr->mmap2)
        return;
    if (!attr->mmap2) {
        record.type = PERF_RECORD_MMAP;
        record.body_size = offsetof(struct mmap2_body, major);
    }
    precip_write_record(counter, &record);
}

void precip_task_mmap(pid_t tid, const struct precip_task_mapping *mapping)
{
    struct precip_task_mapping given = precip_sized(struct precip_task_mapping, mapping);
    PRECIP_LOCKED();
    struct precip_context *task = precip_context_of_task(tid);
    if (!task)
        return;
    struct mmap2_body body = {task->pid,   tid,         given.start, given.length, given.file_offset, given.major,
                              given.minor, given.inode, 0,           given.prot,   given.flags};
    uint16_t misc = PERF_RECORD_MISC_USER | (given.prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    const char *path = given.path && *given.path ? given.path : "//anon";
    tell_listeners(task, tell_of_mapping,
                   &(struct precip_notice_record){PERF_RECORD_MMAP2, misc, &body, sizeof(body), path, task});
}
