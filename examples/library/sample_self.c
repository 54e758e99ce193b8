/* Samples this program's own CPU time, and prints the addresses that were seen most. */
#include <inttypes.h>
#include <precip/event.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 200, FREQUENCY_HZ = 2000, RING_PAGES = 8, SHOWN = 3 };

/* The fields of sample_type, in the order that perf_event_open(2) gives. */
struct sample {
    struct perf_event_header header;
    uint64_t ip;
};

struct spot {
    uint64_t ip;
    unsigned samples;
};

static void check(struct precip_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", precip_error_message(error));
    exit(1);
}

static void work(void)
{
    static volatile uint64_t state = 1;
    for (uint64_t divisor = 1; divisor < 100000; divisor++)
        state = UINT64_MAX / divisor + state / divisor;
}

static void add_sample(struct spot *spots, uint64_t ip)
{
    while (spots->samples && spots->ip != ip)
        spots++;
    spots->ip = ip;
    spots->samples++;
}

static int hottest_first(const void *a, const void *b)
{
    return (int)((const struct spot *)b)->samples - (int)((const struct spot *)a)->samples;
}

int main(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_freq = FREQUENCY_HZ,
        .sample_type = PERF_SAMPLE_IP,
        .exclude_kernel = 1,
        .freq = 1,
    };
    struct precip_map_options options = {.size = sizeof(options), .pages = RING_PAGES};
    struct precip_event *event;
    struct precip_ring *ring;
    check(precip_event_open(&attr, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event));
    check(precip_event_map(event, &options, &ring));

    struct spot spots[SAMPLES] = {{0}};
    for (unsigned taken = 0; taken < SAMPLES;) {
        work();
        for (const struct perf_event_header *record; (record = precip_ring_next(ring));)
            if (record->type == PERF_RECORD_SAMPLE && taken++ < SAMPLES)
                add_sample(spots, ((const struct sample *)record)->ip);
    }
    precip_event_close(event);

    qsort(spots, SAMPLES, sizeof(*spots), hottest_first);
    for (size_t i = 0; i < SHOWN && spots[i].samples; i++)
        printf("%5.1f%% %#" PRIx64 "\n", 100.0 * spots[i].samples / SAMPLES, spots[i].ip);
    return 0;
}
