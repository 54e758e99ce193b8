/*
 * ring_stress COUNT: one thread writes numbered samples of many sizes into a one-page ring while another reads. Fails
 * unless each arrives whole and in order, or is counted as lost.
 */
#include <inttypes.h>
#include <poll.h>
#include <precip/pmu.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_WORDS = 13, BURST = 48, FLOOD_EVERY = 16, PASSES_PER_WAKEUP = 1000 };

/* The raw bytes begin four short of a word. */
struct sample {
    struct perf_event_header header;
    uint64_t number;
    uint32_t raw_size, raw[];
};

struct lost {
    struct perf_event_header header;
    uint64_t id, count;
};

static struct precip_counter *source;
static uint64_t total, arrived, announced, next_number;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "at record %" PRIu64 ": %s\n", next_number, what);
    exit(1);
}

static void check(struct precip_error *error)
{
    require(!error, error ? precip_error_message(error) : "");
}

static struct precip_error *event_init(struct precip_counter *counter)
{
    source = counter;
    return NULL;
}

static size_t raw_words(uint64_t number)
{
    return 1 + 2 * (number % MOST_WORDS);
}

static uint32_t raw_word(uint64_t number, size_t position)
{
    return (uint32_t)(number * 2654435761U + position);
}

/* Mostly it lets the reader keep up, even on one CPU; now and then it floods the ring. */
static void *write_samples(void *unused)
{
    uint32_t raw[2 * MOST_WORDS];
    for (uint64_t number = 0; number < total; number++) {
        for (size_t i = 0; i < raw_words(number); i++)
            raw[i] = raw_word(number, i);
        struct precip_pmu_sample sample = {
            .size = sizeof(sample), .addr = number, .raw = raw, .raw_size = raw_words(number) * sizeof(*raw)};
        precip_counter_hit(source, 1, &sample);
        if (number % BURST == 0 && number / BURST % FLOOD_EVERY > 2)
            sched_yield();
    }
    precip_task_exit(precip_counter_tid(source));
    return unused;
}

static void check_sample(const struct sample *sample)
{
    require(sample->number == next_number, "a record is missing or out of order");
    require(sample->raw_size == raw_words(next_number) * sizeof(uint32_t) &&
                sample->header.size == offsetof(struct sample, raw) + sample->raw_size,
            "wrong size");
    for (size_t i = 0; i < raw_words(next_number); i++)
        require(sample->raw[i] == raw_word(next_number, i), "torn");
    next_number++;
    arrived++;
}

static void drain(struct precip_ring *ring)
{
    for (const struct perf_event_header *record; (record = precip_ring_next(ring));) {
        if (record->type == PERF_RECORD_SAMPLE) {
            check_sample((const struct sample *)record);
            continue;
        }
        require(record->type == PERF_RECORD_LOST, "wrong type");
        announced += ((const struct lost *)record)->count;
        next_number += ((const struct lost *)record)->count;
    }
}

int main(int argc, char **argv)
{
    static const struct precip_pmu_driver driver = {
        .size = sizeof(driver),
        .name = "numbers",
        .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_SAMPLES,
        .event_init = event_init,
    };
    struct precip_pmu *pmu;
    struct precip_event *event;
    struct precip_ring *ring;
    require(argc == 2, "usage: ring_stress COUNT");
    total = strtoull(argv[1], NULL, 10);
    check(precip_pmu_register(&driver, &pmu));
    struct perf_event_attr attr = {.type = precip_pmu_type(pmu),
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW,
                                   .read_format = PERF_FORMAT_LOST};
    check(precip_event_open(&attr, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event));
    check(precip_event_map(event, &(struct precip_map_options){sizeof(struct precip_map_options), .pages = 1}, &ring));

    pthread_t writer;
    struct pollfd polled = {precip_event_fd(event), POLLIN, 0};
    pthread_create(&writer, NULL, write_samples, NULL);
    while (poll(&polled, 1, -1) > 0 && !(polled.revents & POLLHUP))
        for (int pass = 0; pass < PASSES_PER_WAKEUP; pass++)
            drain(ring);
    drain(ring);
    pthread_join(writer, NULL);

    struct precip_count count;
    check(precip_event_read(event, &count));
    require(count.value == total && arrived + count.lost == total, "the counts do not add up");
    require(count.lost - announced == total - next_number, "a loss was not announced");
    printf("%" PRIu64 " arrived, %" PRIu64 " counted as lost\n", arrived, count.lost);
    precip_event_close(event);
    return 0;
}
