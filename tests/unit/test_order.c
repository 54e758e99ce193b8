#include "base/memory.h"
#include "perfdata/order.h"
#include "unit.h"

struct stamped {
    struct perf_event_header header;
    uint64_t time_ns, serial;
};

struct traffic {
    struct order *order;
    uint64_t pushed, popped;
    struct stamped last;
};

static void push(struct traffic *traffic, uint64_t time_ns)
{
    struct stamped *record = order_push_space(traffic->order, time_ns, sizeof(*record));
    *record = (struct stamped){.time_ns = time_ns, .serial = traffic->pushed++};
}

static void pop_sorted(struct traffic *traffic)
{
    for (const struct stamped *record; (record = (const void *)order_pop(traffic->order)); traffic->last = *record) {
        assert_true(record->time_ns >= traffic->last.time_ns);
        if (traffic->popped++ && record->time_ns == traffic->last.time_ns)
            assert_true(record->serial > traffic->last.serial);
    }
}

TEST(rounds_of_several_buffers_come_out_sorted_in_flat_memory)
{
    enum { BUFFERS = 7, ROUNDS = 2000, STEP = 40 };
    precip_auto(order) *order = order_new();
    struct traffic traffic = {.order = order};
    uint64_t seed = 1, now = 1, drained_to[BUFFERS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int buffer = 0; buffer < BUFFERS; buffer++) {
            now += seeded_random(&seed) % STEP;
            for (uint64_t *time = &drained_to[buffer]; *time <= now; *time += seeded_random(&seed) % 8)
                push(&traffic, *time);
        }
        order_end_round(order);
        pop_sorted(&traffic);
        assert_true(order_held_bytes(order) <= (size_t)3 * ORDER_BLOCK_SIZE);
    }
    order_release(order, UINT64_MAX);
    pop_sorted(&traffic);
    assert_int_equal(traffic.popped, traffic.pushed);
}

TEST(any_disorder_within_a_round_is_sorted)
{
    precip_auto(order) *order = order_new();
    struct traffic traffic = {.order = order};
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++)
        push(&traffic, seeded_random(&seed) % 1000);
    order_release(order, UINT64_MAX);
    pop_sorted(&traffic);
    assert_int_equal(traffic.popped, traffic.pushed);
}

TEST(a_round_is_held_until_the_next_has_ended)
{
    precip_auto(order) *order = order_new();
    struct perf_event_header early, late;
    order_push(order, 20, &late);
    order_end_round(order);
    assert_null(order_pop(order));
    order_push(order, 10, &early);
    order_end_round(order);
    assert_ptr_equal(order_pop(order), &early);
    assert_ptr_equal(order_pop(order), &late);
    assert_null(order_pop(order));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_of_several_buffers_come_out_sorted_in_flat_memory),
        cmocka_unit_test(any_disorder_within_a_round_is_sorted),
        cmocka_unit_test(a_round_is_held_until_the_next_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
