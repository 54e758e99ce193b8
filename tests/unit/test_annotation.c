#include <locale.h>

#include "profile/lanes.h"
#include "unit.h"
#include "view/line.h"

enum { ROUNDS = 200, INSNS = 120 };

static void add_random_jumps(struct listing *listing, uint64_t *seed)
{
    for (uint32_t i = 0; i < INSNS; i++) {
        bool jumps = seeded_random(seed) % 4 == 0;
        precip_vec_push(&listing->insns, {.flow = jumps ? FLOW_BRANCH : FLOW_NEXT,
                                          .target = jumps ? seeded_random(seed) % INSNS : LISTING_NO_INSN,
                                          .lane = -1});
    }
}

/* Follows a lane from a jump as the eye would, to the end of its line in the direction of the target. */
static void assert_leads_to_target(const struct listing *listing, uint32_t from)
{
    const struct listing_insn *insns = listing->insns.items, *jump = &insns[from];
    uint32_t top = from, bottom = from;
    while (insns[top].lanes[jump->lane] & LANE_UP)
        top--;
    while (insns[bottom].lanes[jump->lane] & LANE_DOWN)
        bottom++;
    assert_in_range(jump->target, top, bottom);
    assert_true(insns[jump->target].ends_arrow && (insns[jump->target].lanes[jump->lane] & LANE_INWARD));
    for (uint32_t at = top; at <= bottom; at++)
        if (insns[at].lane == jump->lane)
            assert_int_equal(insns[at].target, jump->target);
}

TEST(a_line_in_a_lane_joins_only_jumps_to_one_target)
{
    uint64_t seed = 1;
    size_t drawn = 0;
    for (int round = 0; round < ROUNDS; round++) {
        precip_auto(listing) *listing = precip_new(struct listing);
        add_random_jumps(listing, &seed);
        lanes_assign(listing);
        for (uint32_t from = 0; from < INSNS; from++) {
            if (listing->insns.items[from].lane >= 0) {
                assert_leads_to_target(listing, from);
                drawn++;
            }
        }
    }
    assert_true(drawn > ROUNDS);
}

TEST(a_line_never_passes_its_limit)
{
    static const char *const parts[] = {"a", "word ", "計算", "\033[2J", "\xff", "e\xcc\x81", ""};
    uint64_t seed = 2;
    precip_scoped(line_fini) struct line line = {0};
    for (int round = 0; round < ROUNDS; round++) {
        line_start(&line, 1 + seeded_random(&seed) % 30);
        for (int i = 0; i < 8; i++)
            line_add(&line, seeded_random(&seed) % STYLE_COUNT, parts[seeded_random(&seed) % PRECIP_COUNT(parts)]);
        line_pad(&line, SIZE_MAX);
        assert_false(line_contains(&line, "\033"));
        assert_int_equal(text_width(line.text.items), line.limit);
        assert_int_equal(precip_vec_last(&line.spans)->start + precip_vec_last(&line.spans)->length, line.text.len);
    }
}

/* Wilson's interval for 10 of 40 is 14.19% to 40.19%. */
TEST(the_margin_is_half_of_wilsons_interval)
{
    struct hot_function function = {.blamed = {40, 400}, .recorded = {40, 400}};
    struct listing listing = {.heat = &(struct heat){.total = {80, 1600}}, .function = &function};
    struct weight part = {10, 200};
    assert_float_equal(listing_shares(&listing, part, part, PERCENT_LOCAL_HITS).margin, 13.0, 0.01);
    assert_float_equal(listing_shares(&listing, part, part, PERCENT_LOCAL_HITS).percent, 25, 0.001);
    assert_float_equal(listing_shares(&listing, part, part, PERCENT_LOCAL_PERIOD).percent, 50, 0.001);
    assert_float_equal(listing_shares(&listing, part, part, PERCENT_GLOBAL_PERIOD).raw_percent, 12.5, 0.001);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_in_a_lane_joins_only_jumps_to_one_target),
        cmocka_unit_test(a_line_never_passes_its_limit),
        cmocka_unit_test(the_margin_is_half_of_wilsons_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
