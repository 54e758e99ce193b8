/* Hundreds of threads that sort and format numbers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 400, WORDS = 20000, WORD_SIZE = 16 };

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void *work(void *unused)
{
    char(*words)[WORD_SIZE] = calloc(WORDS, WORD_SIZE);
    unsigned seed = 1;
    for (int round = 0; words && round < 3; round++) {
        for (int i = 0; i < WORDS; i++)
            snprintf(words[i], WORD_SIZE, "%d", rand_r(&seed));
        qsort(words, WORDS, WORD_SIZE, compare);
    }
    free(words);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            return EXIT_FAILURE;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return EXIT_SUCCESS;
}
