/* An order book with two slow spots that a timer alone would blame on their neighbours: a cache miss and a division. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ORDERS = 1 << 20, ROUNDS = 6, FEES = 60000000 };

struct limit {
    int64_t price;
    int64_t expiry;
};

struct order {
    int64_t id;
    int64_t quantity;
    char customer[96];
    struct limit limit;
};

/* Each price picks the next order, so the processor cannot fetch ahead. */
__attribute__((noinline)) static int64_t match_orders(const struct order *book)
{
    int64_t turnover = 0;
    uint64_t next = 0;
    for (uint64_t i = 0; i < (uint64_t)ROUNDS * ORDERS; i++) {
        int64_t price = book[next].limit.price;
        turnover += price;
        next = ((uint64_t)price + i) % ORDERS;
    }
    return turnover;
}

__attribute__((noinline)) static int64_t split_fees(int64_t amount, int64_t parties)
{
    int64_t paid = 0;
    for (int i = 0; i < FEES; i++) {
        amount = amount / parties + INT64_MAX / 2;
        paid ^= amount;
    }
    return paid;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    struct order *book = calloc(ORDERS, sizeof(*book));
    if (!book)
        return EXIT_FAILURE;
    for (int i = 0; i < ORDERS; i++)
        book[i] = (struct order){.id = i, .quantity = 1, .limit.price = random()};
    int64_t turnover = match_orders(book);
    printf("turnover %lld, fees %lld\n", (long long)turnover, (long long)split_fees(turnover, argc + 6));
    free(book);
    return EXIT_SUCCESS;
}
