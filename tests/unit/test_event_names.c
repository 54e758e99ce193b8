/* Event names, against the sysfs and tracefs trees of a made-up hybrid machine. */
#include <linux/hw_breakpoint.h>

#include "event/cpus.h"
#include "events.h"
#include "fake_machine.h"

/* The types of its PMUs. */
enum { CORE = 4, ATOM = 10, IMC = 20, POWER = 30 };

static struct precip_event_list *list;

static int free_list(__attribute__((unused)) void **state)
{
    precip_event_list_free(precip_move(&list));
    return 0;
}

static void new_list(const char *sysfs)
{
    struct precip_list_options options = {.size = sizeof(options), .sysfs = sysfs, .tracefs = fake_machine};
    free_list(NULL);
    assert_ok(precip_event_list_new(&options, &list));
}

static struct precip_event_spec *at(size_t position)
{
    return precip_event_list_at(list, position);
}

static struct precip_event_spec *parse_on(const char *sysfs, const char *text, size_t expected_specs)
{
    new_list(sysfs);
    assert_ok(precip_event_list_parse(list, text));
    assert_int_equal(precip_event_list_length(list), expected_specs);
    return at(0);
}

static struct precip_event_spec *parse(const char *text, size_t expected_specs)
{
    return parse_on(fake_machine, text, expected_specs);
}

static void assert_event(const struct precip_event_spec *spec, uint32_t type, uint64_t config)
{
    assert_int_equal(spec->attr.type, type);
    assert_int_equal(spec->attr.config, config);
}

TEST(generic_names_need_no_sysfs)
{
    parse_on("/nonexistent", " cycles, cs ,r1a8,L1-dcache-load-misses,llc-stores,branch-loads,branch-misses", 7);
    assert_event(at(0), PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    assert_event(at(1), PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    assert_event(at(2), PERF_TYPE_RAW, 0x1a8);
    assert_event(at(3), PERF_TYPE_HW_CACHE, 0x10000);
    assert_event(at(4), PERF_TYPE_HW_CACHE, 0x102);
    assert_event(at(5), PERF_TYPE_HW_CACHE, 0x5);
    assert_event(at(6), PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    assert_string_equal(at(1)->name, "cs");
}

TEST(modifiers_of_events_and_groups_combine)
{
    struct precip_event_spec *spec = parse("cs:upp", 1);
    assert_true(spec->attr.exclude_kernel && spec->attr.exclude_hv && !spec->attr.exclude_user && spec->modes_given);
    assert_int_equal(spec->attr.precise_ip, 2);
    spec = parse("cs:PIH", 1);
    assert_true(spec->most_precise && spec->attr.precise_ip == 3 && spec->attr.exclude_idle &&
                spec->attr.exclude_guest && !spec->modes_given && !spec->attr.exclude_kernel);
    parse("dummy,label{cs:k,faults}:uDSW,migrations", 4);
    assert_true(at(1)->attr.pinned && !at(2)->attr.pinned && at(2)->sample_read && at(2)->weak_group);
    assert_true(!at(1)->attr.exclude_kernel && !at(1)->attr.exclude_user && at(2)->attr.exclude_kernel);
    assert_true(at(2)->leader == 1 && at(2)->group_size == 2 && at(3)->leader == 3 && at(3)->group_size == 1);
}

TEST(terms_fill_their_bits)
{
    struct precip_event_spec *spec =
        parse("cpu_core/event=0x1c2,umask=15,inv,ldlat=30,period=1000,name='a,b/c'/upp", 1);
    assert_event(spec, CORE, 0x100800fc2);
    assert_true(spec->attr.config1 == 30 && spec->attr.sample_period == 1000 && spec->attr.precise_ip == 2);
    assert_string_equal(spec->name, "a,b/c");
    assert_true(parse("cpu-clock/freq=99/:u", 1)->attr.freq);
    assert_event(parse("cpu_atom/r1a8/", 1), ATOM, 0x1a8);
    assert_int_equal(parse("arm_spe//", 1)->attr.size, PERF_ATTR_SIZE_VER7);
    spec = parse("arm_spe_0/inv_event_filter=2/", 1);
    assert_true(spec->attr.size == 136 && spec->attr_words[16] == 2 && !spec->system_wide && spec->cpu_count == 4);
}

TEST(aliases_bring_terms_scale_unit_and_cpus)
{
    struct precip_event_spec *spec = parse("cpu_core/ldlat=50,mem-loads/", 1);
    assert_event(spec, CORE, 0x1cd);
    assert_int_equal(spec->attr.config1, 50);
    assert_event(parse("cpu_core/by-unit,umask=2/", 1), CORE, 0x201);
    spec = parse("energy-pkg", 1);
    assert_event(spec, POWER, 2);
    assert_string_equal(spec->unit, "Joules");
    assert_true(spec->scale == 2.5e-10 && spec->system_wide && spec->cpu_count == 2 && spec->cpus[1] == 4);
}

TEST(one_name_covers_every_kind_of_core_and_every_instance)
{
    parse("instructions:u,r1a8,mem-loads,imc/event=4/,cpu_atom/instructions/", 9);
    assert_event(at(0), PERF_TYPE_HARDWARE, (uint64_t)ATOM << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_event(at(1), PERF_TYPE_HARDWARE, (uint64_t)CORE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_true(at(0)->cpu_count == 3 && at(0)->cpus[2] == 8 && !at(0)->system_wide && at(1)->attr.exclude_kernel);
    assert_event(at(2), ATOM, 0x1a8);
    assert_event(at(4), ATOM, 0xd0);
    assert_event(at(5), CORE, 0x1cd);
    assert_event(at(7), IMC + 1, 4);
    assert_int_equal(at(8)->attr.config, at(0)->attr.config);
    for (size_t i = 0; i < 9; i++)
        assert_true(at(i)->request == i / 2 && at(i)->leader == i);
}

TEST(a_hybrid_group_becomes_one_for_each_pmu)
{
    static const char *const pmus[] = {"cpu_atom", "cpu_atom", "cpu_core", "cpu_core", "software"};
    parse("{cycles,cs,instructions}:D", 5);
    for (size_t i = 0; i < PRECIP_COUNT(pmus); i++) {
        assert_string_equal(at(i)->pmu, pmus[i]);
        assert_true(at(i)->leader == i / 2 * 2 && at(i)->attr.pinned == !(i % 2));
    }
    assert_true(at(0)->request == at(2)->request && at(1)->request == at(3)->request);
}

TEST(tracepoints_take_globs_and_filters)
{
    parse("sched:*:u,irq:softirq_entry/period=5/,cs", 4);
    assert_event(at(1), PERF_TYPE_TRACEPOINT, 301);
    assert_string_equal(at(0)->name, "sched:sched_switch:u");
    assert_string_equal(at(2)->tracepoint, "irq/softirq_entry");
    assert_true(at(0)->request != at(1)->request && at(1)->attr.exclude_kernel && at(2)->attr.sample_period == 5);
    assert_ok(precip_event_list_filter(list, "a"));
    assert_ok(precip_event_list_filter(list, "b"));
    assert_string_equal(at(0)->filter, "(a) && (b)");
    assert_null(at(3)->filter);
    assert_ok(precip_event_list_parse(list, "cs"));
    assert_fails(precip_event_list_filter(list, "a"), EINVAL);
}

TEST(breakpoints_take_addresses_and_symbols)
{
    parse("mem:0x1000/8:w:u,mem:4098,mem:ns::hits:u,mem:hits/1/name=n/", 4);
    assert_true(at(0)->attr.bp_addr == 0x1000 && at(0)->attr.bp_len == 8 && at(0)->attr.bp_type == HW_BREAKPOINT_W);
    assert_true(at(0)->attr.exclude_kernel && at(1)->attr.bp_len == 2 && at(1)->attr.bp_type == HW_BREAKPOINT_RW);
    assert_string_equal(at(2)->symbol, "ns::hits");
    assert_string_equal(at(3)->name, "n");
    struct precip_event *event;
    assert_fails(precip_spec_open(at(2), 0, -1, NULL, &event), EINVAL);
    assert_ok(precip_spec_move_breakpoint(at(2), 0x2004, 100));
    assert_ok(precip_spec_move_breakpoint(at(3), 0x2000, 100));
    assert_true(at(2)->attr.bp_len == 4 && at(2)->attr.exclude_kernel && at(3)->attr.bp_len == 1);
    assert_ok(precip_spec_move_breakpoint(at(2), 0x2000, 0));
    assert_int_equal(at(2)->attr.bp_type, HW_BREAKPOINT_X);
}

TEST(mistakes_are_explained_and_change_nothing)
{
    static const char *const cases[][2] = {
        {"cs,cylces", "did you mean 'cycles'?"},
        {"energy-pgk", "did you mean 'power/energy-pkg/'?"},
        {"cpu_cor/event=1/", "did you mean 'cpu_core'?"},
        {"cpu_core/umsk=1/", "did you mean 'umask'?"},
        {"sched:sched_swich", "did you mean 'sched:sched_switch'?"},
        {"sched:enable", "unknown event"},
        {"cpu_core/umask=256/", "the most is 0xff"},
        {"cpu_core/umask=-1/", "must be a number"},
        {"cpu_core/broken=1/", "unknown format"},
        {"cpu_core/by-unit/", "needs a value for 'umask'"},
        {"cpu_core/event=1", "lacks the slash"},
        {"iTLB-stores", "unknown event"},
        {"{cycles,cs}:z", "unknown modifier"},
        {"cs:pppp", "highest precision"},
        {"{cs,{cs}}", "cannot hold another"},
        {"cs}", "unexpected '}'"},
        {"", "missing"},
        {"cs,", "missing"},
        {"mem:0x10:wx", "both execution and data"},
        {"mem:0xZ", "an address or a symbol"},
        {"uprobe:/bin/sh", "uprobe:PATH:FUNCTION"},
        {"uprobe:/bin/sh:main", "cannot look up symbols"},
        {"kprobe:do_exit", "without kprobes"},
    };
    parse("dummy", 1);
    for (size_t i = 0; i < PRECIP_COUNT(cases); i++) {
        precip_auto(precip_error) *error = precip_event_list_parse(list, cases[i][0]);
        if (!error || !strstr(precip_error_message(error), cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error ? precip_error_message(error) : "accepted");
        assert_int_equal(precip_event_list_length(list), 1);
    }
}

static struct precip_error *accept_level_one(struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_counter_attr(counter);
    if (!attr->exclude_kernel)
        return precip_error_new(EACCES, "user mode only");
    return attr->precise_ip > 1 ? precip_error_new(EOPNOTSUPP, "too precise") : NULL;
}

TEST(opening_asks_for_less_only_where_the_name_allows)
{
    static const struct precip_pmu_driver driver = {.size = sizeof(driver),
                                                    .name = "modest",
                                                    .event_init = accept_level_one,
                                                    .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_EXCLUDES |
                                                                    PRECIP_PMU_REPORTS_TASKS};
    struct precip_event *event;
    assert_ok(precip_pmu_register(&driver, NULL));
    parse("modest//P,modest//upp,modest//k", 3);
    assert_ok(precip_spec_open(at(0), 0, -1, NULL, &event));
    precip_event_close(event);
    assert_true(at(0)->attr.precise_ip == 1 && at(0)->narrowed_to_user && at(0)->attr.exclude_kernel);
    assert_fails(precip_spec_open(at(1), 0, -1, NULL, &event), EOPNOTSUPP);
    assert_fails(precip_spec_open(at(2), 0, -1, NULL, &event), EACCES);
}

static void parse_listed(void *listed, const struct precip_event_info *info)
{
    ++*(size_t *)listed;
    if (!strstr(info->name, "by-unit"))
        assert_ok(precip_event_list_parse(list, info->name));
}

TEST(every_listed_name_parses)
{
    size_t listed = 0;
    new_list(fake_machine);
    assert_ok(precip_event_list_catalog(list, ~(unsigned)PRECIP_KIND_PATTERN, parse_listed, &listed));
    assert_int_equal(listed, 10 + 12 + 32 + 4 + 3);
}

TEST(random_texts_parse_or_fail_cleanly)
{
    static const char *const pieces[] = {
        "cycles", "cs", "cpu_core", "imc", "mem:", "sched:", "event=", "name=", "0x10", "*",         "{", "}",
        ",",      ",",  "/",        "/",   ":",    "'",      "u",      "p",     " ",    "mem-loads", "r1"};
    uint64_t seed = 3;
    new_list(fake_machine);
    for (int round = 0; round < 3000; round++) {
        char text[128] = "", *end = text;
        for (uint64_t length = 1 + seeded_random(&seed) % 8; length--;)
            end = stpcpy(end, pieces[seeded_random(&seed) % PRECIP_COUNT(pieces)]);
        size_t before = precip_event_list_length(list);
        precip_auto(precip_error) *error = precip_event_list_parse(list, text);
        assert_int_equal(precip_event_list_length(list) == before, error != NULL);
        for (size_t i = before; i < precip_event_list_length(list); i++)
            assert_true(at(i)->leader <= i && i < at(i)->leader + at(i)->group_size);
    }
}

TEST(cpu_lists_are_sorted_and_checked)
{
    static const char *const bad[] = {"x", "1-", "3-1", "-1", "1,,2", "1 2", "0-99999999999"};
    precip_scoped(precip_vec_fini) precip_cpu_list cpus = {0};
    for (size_t i = 0; i < PRECIP_COUNT(bad); i++)
        assert_fails(precip_cpus_parse(bad[i], &cpus), EINVAL);
    assert_ok(precip_cpus_parse("8,1-3,2", &cpus));
    assert_int_equal(cpus.len, 4);
    assert_memory_equal(cpus.items, ((int[]){1, 2, 3, 8}), 4 * sizeof(int));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(generic_names_need_no_sysfs, free_list),
        cmocka_unit_test_teardown(modifiers_of_events_and_groups_combine, free_list),
        cmocka_unit_test_teardown(terms_fill_their_bits, free_list),
        cmocka_unit_test_teardown(aliases_bring_terms_scale_unit_and_cpus, free_list),
        cmocka_unit_test_teardown(one_name_covers_every_kind_of_core_and_every_instance, free_list),
        cmocka_unit_test_teardown(a_hybrid_group_becomes_one_for_each_pmu, free_list),
        cmocka_unit_test_teardown(tracepoints_take_globs_and_filters, free_list),
        cmocka_unit_test_teardown(breakpoints_take_addresses_and_symbols, free_list),
        cmocka_unit_test_teardown(mistakes_are_explained_and_change_nothing, free_list),
        cmocka_unit_test_teardown(opening_asks_for_less_only_where_the_name_allows, free_list),
        cmocka_unit_test_teardown(every_listed_name_parses, free_list),
        cmocka_unit_test_teardown(random_texts_parse_or_fail_cleanly, free_list),
        cmocka_unit_test_teardown(cpu_lists_are_sorted_and_checked, free_list),
    };
    make_fake_machine();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
