/*
 * all_cores THREADS FRAMES ROUNDS: fixed work on each thread under frames of 400 bytes. Prints the seconds it took, and
 * the seconds for which a thread was kept from running, which varies far less.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS_A_ROUND = 100 };

static const double SHORTEST_INTERRUPTION = 2e-6;

static long frames, rounds;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void descend(long left, double *lost)
{
    volatile char room[400];
    unsigned long state = 1;
    room[0] = 1;
    if (left)
        descend(left - 1, lost);
    double before = now();
    for (long round = 0; !left && round < rounds; round++) {
        for (long i = 0; i < STEPS_A_ROUND; i++)
            state = state * state + i;
        double after = now();
        if (after - before > SHORTEST_INTERRUPTION)
            *lost += after - before;
        before = after;
    }
    room[0] = (char)(room[0] + state);
}

static void *work(void *lost)
{
    descend(frames, lost);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int count = atoi(argv[1]);
    pthread_t threads[count];
    double lost[count], all_lost = 0;
    frames = atol(argv[2]);
    rounds = atol(argv[3]);
    double start = now();
    for (int i = 0; i < count; i++) {
        lost[i] = 0;
        pthread_create(&threads[i], NULL, work, &lost[i]);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        all_lost += lost[i];
    }
    printf("%.6f %.6f\n", now() - start, all_lost / count);
    return 0;
}
