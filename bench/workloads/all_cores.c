/* all_cores THREADS FRAMES ROUNDS: fixed work on each thread under frames of 400 bytes. Prints the seconds it took. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long frames, rounds;

__attribute__((noinline)) static void descend(long left)
{
    volatile char room[400];
    unsigned long state = 1;
    room[0] = 1;
    if (left)
        descend(left - 1);
    for (long i = 0; !left && i < rounds; i++)
        state = state * state + i;
    room[0] = (char)(room[0] + state);
}

static void *work(void *unused)
{
    descend(frames);
    return unused;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int count = atoi(argv[1]);
    pthread_t threads[count];
    frames = atol(argv[2]);
    rounds = atol(argv[3]);
    double start = now();
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%.6f\n", now() - start);
    return 0;
}
