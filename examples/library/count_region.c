/* Counts one region of this program: its page faults and its CPU time, as one group. */
#include <inttypes.h>
#include <precip/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EVENTS = 2, PAGES = 1000 };

static void check(struct precip_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", precip_error_message(error));
    exit(1);
}

static void touch_pages(void)
{
    size_t page_size = getpagesize(), size = PAGES * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page_size)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, size);
}

int main(void)
{
    struct precip_event_list *list;
    check(precip_event_list_new(NULL, &list));
    check(precip_event_list_parse(list, "{page-faults,task-clock}"));

    struct precip_event *events[EVENTS] = {NULL};
    for (size_t i = 0; i < EVENTS; i++) {
        struct precip_event_spec *spec = precip_event_list_at(list, i);
        struct precip_open_options options = {.size = sizeof(options), .leader = events[0]};
        spec->attr.disabled = !options.leader;
        spec->attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        check(precip_spec_open(spec, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, &options, &events[i]));
    }

    check(precip_event_enable(events[0], PRECIP_EVENT_ONLY));
    touch_pages();
    check(precip_event_disable(events[0], PRECIP_EVENT_ONLY));

    struct precip_count counts[EVENTS];
    size_t length = EVENTS;
    check(precip_event_read_group(events[0], counts, &length));
    for (size_t i = 0; i < EVENTS; i++) {
        uint64_t estimate;
        if (precip_count_estimate(&counts[i], &estimate))
            printf("%12" PRIu64 " %s\n", estimate, precip_event_list_at(list, i)->name);
        precip_event_close(events[i]);
    }
    precip_event_list_free(list);
    return 0;
}
