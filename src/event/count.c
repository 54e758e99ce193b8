/* Reading counts in each of the kernel's formats. */
#include "event/handle.h"

enum {
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    TAGS = PERF_FORMAT_ID | PERF_FORMAT_LOST,
    LONGEST_SINGLE_READ = 5,
};

size_t precip_read_words(uint64_t read_format, size_t members)
{
    size_t times = __builtin_popcountll(read_format & TIMES), each = 1 + __builtin_popcountll(read_format & TAGS);
    return read_format & PERF_FORMAT_GROUP ? 1 + times + members * each : times + each;
}

static const uint64_t *take_times(const uint64_t *at, uint64_t format, struct precip_count *count)
{
    count->enabled_ns = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? *at++ : 0;
    count->running_ns = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? *at++ : 0;
    return at;
}

static void take_tags(const uint64_t *at, uint64_t format, struct precip_count *count)
{
    count->id = format & PERF_FORMAT_ID ? *at++ : 0;
    count->lost = format & PERF_FORMAT_LOST ? *at : 0;
}

static struct precip_count member_count(const uint64_t *words, uint64_t format, size_t position)
{
    const uint64_t *member = words + precip_read_words(format, position);
    struct precip_count count = {.value = *member};
    take_times(words + 1, format, &count);
    take_tags(member + 1, format, &count);
    return count;
}

struct precip_error *precip_event_read_raw(struct precip_event *event, uint64_t *words, size_t *size)
{
    int code = event->ops->read(event, words, size);
    return code ? precip_error_new(code, "cannot read %s: %s", event->name, strerror(code)) : NULL;
}

static size_t position_in_group(const struct precip_event *event)
{
    PRECIP_LOCKED();
    size_t position = 0;
    for (const struct precip_event *member = event->leader; member != event; member = member->next_member)
        position++;
    return position;
}

__attribute__((noinline)) static struct precip_error *read_member(struct precip_event *event,
                                                                  struct precip_count *count)
{
    uint64_t words[PRECIP_READ_BYTES_MAX / sizeof(uint64_t)];
    size_t size = sizeof(words), position = position_in_group(event);
    PRECIP_TRY(precip_event_read_raw(event, words, &size));
    if (size && position >= words[0])
        return precip_error_new(ESRCH, "cannot read %s: it has left its group", event->name);
    *count = size ? member_count(words, event->as.attr.read_format, position) : (struct precip_count){.evicted = true};
    return NULL;
}

struct precip_error *precip_event_read(struct precip_event *event, struct precip_count *count)
{
    uint64_t format = event->as.attr.read_format, words[LONGEST_SINGLE_READ];
    size_t size = sizeof(words);
    if (format & PERF_FORMAT_GROUP)
        return read_member(event, count);
    /* Each return that follows a system call is mispredicted, so the usual case does not go through the driver. */
    ssize_t got = event->kernel_fd < 0 ? -1 : read(event->kernel_fd, words, size);
    if (got < 0)
        PRECIP_TRY(precip_event_read_raw(event, words, &size));
    else
        size = got;
    *count = (struct precip_count){.evicted = !size};
    if (size) {
        count->value = words[0];
        take_tags(take_times(words + 1, format, count), format, count);
    }
    return NULL;
}

struct precip_error *precip_event_read_group(struct precip_event *event, struct precip_count *counts, size_t *length)
{
    uint64_t format = event->as.attr.read_format, words[PRECIP_READ_BYTES_MAX / sizeof(uint64_t)];
    size_t size = sizeof(words), room = *length;
    bool grouped = format & PERF_FORMAT_GROUP;
    if (grouped)
        PRECIP_TRY(precip_event_read_raw(event, words, &size));
    *length = grouped && size ? words[0] : 1;
    if (*length > room)
        return precip_error_new(ENOSPC, "cannot read %s: its group has %zu events, and there is room for %zu",
                                event->name, *length, room);
    if (!grouped)
        return precip_event_read(event, counts);
    for (size_t i = 0; i < *length; i++)
        counts[i] = size ? member_count(words, format, i) : (struct precip_count){.evicted = true};
    return NULL;
}

bool precip_count_estimate(const struct precip_count *count, uint64_t *estimate)
{
    __uint128_t scaled = count->running_ns ? (__uint128_t)count->value * count->enabled_ns / count->running_ns : 0;
    *estimate = MIN(scaled, UINT64_MAX);
    return count->running_ns;
}
