/* Prints the nanoseconds that reading a kernel counter takes: by read(), then through the library. */
#include <precip/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Short turns, taken alternately, give both the same machine. */
enum { TURNS = 2001, READS_PER_TURN = 500 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_per_read(double *turns)
{
    qsort(turns, TURNS, sizeof(*turns), compare);
    return turns[TURNS / 2] / READS_PER_TURN;
}

int main(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .exclude_kernel = 1};
    struct precip_event *event;
    struct precip_error *error = precip_event_open(&attr, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event);
    if (error) {
        fprintf(stderr, "%s\n", precip_error_message(error));
        return 1;
    }
    static double bare[TURNS], library[TURNS];
    struct precip_count count;
    int fd = precip_event_fd(event);
    for (int turn = 0; turn < TURNS; turn++) {
        double start = now_ns();
        for (int i = 0; i < READS_PER_TURN; i++)
            if (read(fd, &count, sizeof(count)) < 0)
                return 1;
        double middle = now_ns();
        for (int i = 0; i < READS_PER_TURN; i++)
            if (precip_event_read(event, &count))
                return 1;
        library[turn] = now_ns() - middle;
        bare[turn] = middle - start;
    }
    printf("%.1f %.1f\n", median_per_read(bare), median_per_read(library));
    return 0;
}
