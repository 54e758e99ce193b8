/* What only hardware puts in a control page, from pages that are made up: counter reads and the AUX area. */
#include "event/ring.h"
#include "event/user_page.h"
#include "unit.h"

static struct perf_event_mmap_page user_page;

/* The first call is interrupted by the kernel, which moves the count into the page. */
static uint64_t read_fake_counter(uint32_t index)
{
    assert_int_equal(index, 2);
    if (!user_page.lock) {
        user_page.lock += 2;
        user_page.offset += 500;
    }
    return (UINT64_C(1) << 48) - 30;
}

static uint64_t read_fake_clock(void)
{
    return UINT64_C(1) << 60;
}

TEST(reads_a_counter_through_its_page)
{
    struct precip_processor processor = {read_fake_counter, read_fake_clock};
    struct precip_count count;
    user_page = (struct perf_event_mmap_page){
        .index = 3,
        .offset = 1000,
        .time_enabled = 90,
        .time_running = 40,
        .cap_user_rdpmc = true,
        .cap_user_time = true,
        .pmc_width = 48,
        .time_shift = 31,
        .time_mult = 1 << 30,
        .time_offset = 7 - (UINT64_C(1) << 59),
    };
    assert_true(precip_user_page_read(&user_page, &processor, &count));
    assert_true(count.value == 1470 && count.enabled_ns == 97 && count.running_ns == 47);
    user_page.index = 0;
    assert_false(precip_user_page_read(&user_page, &processor, &count));
}

TEST(reads_an_aux_area_round_its_end)
{
    uint8_t area[16];
    struct perf_event_mmap_page page = {.aux_head = 12};
    struct precip_ring ring = {.page = &page, .aux = area, .aux_size = sizeof(area)};
    struct precip_aux_data data;
    assert_true(precip_ring_aux_peek(&ring, &data));
    precip_ring_aux_consume(&ring, &data);
    assert_int_equal(page.aux_tail, 12);
    assert_false(precip_ring_aux_peek(&ring, &data));
    page.aux_head = 22;
    assert_true(precip_ring_aux_peek(&ring, &data));
    assert_true(data.offset == 12 && data.parts[0] == area + 12 && data.sizes[0] == 4 && data.sizes[1] == 6);
    page.aux_head = 100;
    assert_true(precip_ring_aux_peek(&ring, &data));
    assert_true(data.offset == 84 && data.sizes[0] + data.sizes[1] == sizeof(area));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_counter_through_its_page),
        cmocka_unit_test(reads_an_aux_area_round_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
