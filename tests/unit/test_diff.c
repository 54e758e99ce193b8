#include "unit.h"

#include "profile/diff.h"

enum { ROWS = 200, SAMPLES = 40000, PERIOD = 250000, PLANTED = 1 };

/* Draws a run in which row i takes 1 / (i + 1) of the time, times its factor. */
static void draw(struct diff *diff, int side, uint64_t *seed, double all, double planted)
{
    for (size_t i = 0; i < ROWS; i++) {
        double mean = SAMPLES / 6.0 / (double)(i + 1) * all * (i == PLANTED ? planted : 1);
        uint64_t samples = 0;
        for (int trial = 0; trial < mean * 20; trial++)
            samples += seeded_random(seed) % 20 == 0;
        diff->rows.items[i].sides[side] = (struct weight){samples, samples * PERIOD};
        diff->rows.items[i].texts[0] = i == PLANTED ? "planted" : "other";
        diff->rows.items[i].variances[side] = (double)samples * PERIOD * PERIOD;
        diff->total.variances[side] += diff->rows.items[i].variances[side];
        diff->total.sides[side].samples += samples;
        diff->total.sides[side].period += samples * PERIOD;
    }
}

/* Returns how many of the unchanged rows are flagged. */
static int compare_runs(uint64_t seed, double all, double planted, bool *found)
{
    struct diff diff = {0};
    precip_vec_extend(&diff.rows, ROWS);
    draw(&diff, BEFORE, &seed, 1, 1);
    draw(&diff, AFTER, &seed, all, planted);
    int flagged = 0;
    diff_judge(&diff);
    precip_vec_each (row, &diff.rows) {
        bool is_planted = !strcmp(row->texts[0], "planted");
        flagged += (!is_planted || planted == 1) && row->significant;
        *found = is_planted ? row->significant : *found;
    }
    diff_fini(&diff);
    return flagged;
}

TEST(noise_and_drift_flag_next_to_nothing)
{
    int flagged = 0;
    bool found = false;
    for (uint64_t run = 0; run < 10; run++)
        flagged += compare_runs(run << 32, run % 2 ? 1.15 : 1, 1, &found);
    assert_in_range(flagged, 0, 3);
}

TEST(a_slowdown_of_one_row_is_found)
{
    for (uint64_t run = 0; run < 5; run++) {
        bool found = false;
        assert_in_range(compare_runs(run << 32, 1, 1.15, &found), 0, 1);
        assert_true(found);
    }
}

TEST(a_quieter_machine_hides_no_slowdown)
{
    for (uint64_t run = 0; run < 5; run++) {
        bool found = false;
        assert_in_range(compare_runs(run << 32, 0.95, 1.17, &found), 0, 1);
        assert_true(found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_and_drift_flag_next_to_nothing),
        cmocka_unit_test(a_slowdown_of_one_row_is_found),
        cmocka_unit_test(a_quieter_machine_hides_no_slowdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
