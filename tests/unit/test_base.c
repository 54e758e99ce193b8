#include "unit.h"

#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/team.h"

TEST(map_agrees_with_an_array)
{
    enum { KEYS = 5000 };
    struct entry {
        uint32_t key, count;
    };
    precip_automap(struct entry) map = {0};
    static uint32_t counts[KEYS];
    uint64_t seed = 1;
    for (int i = 0; i < KEYS * 2; i++) {
        uint32_t key = seeded_random(&seed) % KEYS;
        bool is_new;
        precip_map_put(&map, key, &is_new)->count++;
        assert_int_equal(is_new, !counts[key]++);
    }
    for (uint32_t key = 0; key < KEYS; key++) {
        const struct entry *entry = precip_map_find(&map, key);
        assert_int_equal(entry ? entry->count : 0, counts[key]);
    }
}

TEST(splice_keeps_a_vector_sorted)
{
    struct item {
        uint64_t value;
    };
    precip_autovec(struct item) sorted = {0};
    uint64_t seed = 2, previous = 0;
    for (int i = 0; i < 500; i++) {
        uint64_t value = seeded_random(&seed) % 100;
        precip_vec_splice(&sorted, precip_upper_bound(sorted.items, sorted.len, value, value), 0, 1)->value = value;
    }
    assert_int_equal(sorted.len, 500);
    precip_vec_each (item, &sorted) {
        assert_true(item->value >= previous);
        previous = item->value;
    }
}

TEST(equal_strings_are_interned_once)
{
    precip_scoped(precip_strings_fini) struct precip_strings strings = {0};
    char copy[] = "main";
    const char *first = precip_string_intern(&strings, "main");
    assert_int_equal(precip_string_id(&strings, "other"), 1);
    assert_ptr_equal(precip_string_intern(&strings, copy), first);
}

TEST(cursor_stays_failed_past_the_end)
{
    struct precip_cursor cursor = precip_cursor_over("\1\2\3\4\5", 5);
    cursor.swapped = true;
    assert_int_equal(precip_cursor_u32(&cursor), 0x01020304);
    assert_null(precip_cursor_take(&cursor, UINT64_MAX / 2 + 1, 2));
    assert_int_equal(precip_cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
}

TEST(draft_appears_only_when_committed)
{
    char folder[] = "/tmp/precip-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    precip_autofree char *path = precip_format("%s/out", folder);
    struct precip_draft draft;
    assert_ok(precip_draft_open(&draft, path, 0600));
    fputs("42\n", draft.file);
    assert_int_equal(precip_read_number(-1, "%s", path), -1);
    assert_ok(precip_draft_commit(&draft));
    precip_draft_fini(&draft);
    assert_ok(precip_draft_open(&draft, path, 0600));
    precip_draft_fini(&draft);
    assert_int_equal(precip_read_number(-1, "%s", path), 42);

    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_int_equal(precip_open_regular(path), -1);
    unlink(path);
    assert_int_equal(rmdir(folder), 0);
}

TEST(suggestion_is_near_or_absent)
{
    struct precip_suggestion near = {.typed = "reprot"}, far = {.typed = "main"};
    const char *known[] = {"record", "report", "run", "remainder"};
    for (size_t i = 0; i < PRECIP_COUNT(known); i++) {
        precip_suggestion_offer(&near, known[i]);
        precip_suggestion_offer(&far, known[i]);
    }
    assert_string_equal(near.best, "report");
    assert_null(far.best);
}

struct visits {
    uint8_t by_item[5000];
    size_t by_worker[PRECIP_MAX_WORKERS];
};

static void visit(void *context, size_t worker, size_t first, size_t end)
{
    struct visits *visits = context;
    for (size_t i = first; i < end; i++, visits->by_worker[worker]++)
        visits->by_item[i]++;
}

TEST(a_team_does_each_item_once)
{
    struct precip_team *team = precip_team_new();
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct visits visits = {0};
        size_t count = seeded_random(&seed) % sizeof(visits.by_item), done = 0;
        precip_team_run(team, (struct precip_job){visit, &visits, count, 1 + seeded_random(&seed) % 100});
        for (size_t i = 0; i < sizeof(visits.by_item); i++)
            assert_int_equal(visits.by_item[i], i < count);
        for (size_t i = 0; i < PRECIP_MAX_WORKERS; i++)
            done += visits.by_worker[i];
        assert_int_equal(done, count);
    }
    precip_team_free(team);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),          cmocka_unit_test(splice_keeps_a_vector_sorted),
        cmocka_unit_test(equal_strings_are_interned_once),   cmocka_unit_test(cursor_stays_failed_past_the_end),
        cmocka_unit_test(draft_appears_only_when_committed), cmocka_unit_test(suggestion_is_near_or_absent),
        cmocka_unit_test(a_team_does_each_item_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
