/* What the recorder makes of samples that this machine's kernel cannot give, or cannot be made to give at will. */
#include "unit.h"

#include "arch/arch.h"
#include "record/refine.h"
#include "record/synthesize.h"
#include "record/twins.h"
#include "unwind/unwind.h"

enum { DEPTH = 2, MAX_CALL_BYTES = 5 };

static struct precip_error *feed(void *refiner, struct record *record)
{
    refine(refiner, record);
    return NULL;
}

__attribute__((noinline)) static uint64_t return_address(void)
{
    __asm__ volatile("");
    return (uintptr_t)__builtin_return_address(0);
}

TEST(a_branch_record_of_calls_becomes_return_addresses)
{
    struct record_options options = {.call_graph = CALL_GRAPH_LBR, .forget_code = true};
    struct targets targets = {.cpus.len = 1};
    struct plan_context context = {&options, &targets, .hardware.branch_depth = DEPTH};
    struct precip_event_list *list;
    struct plan plan;
    assert_ok(precip_event_list_new(NULL, &list));
    assert_ok(precip_event_list_parse(list, "cpu-clock"));
    assert_ok(plan_init(&plan, &context, list));
    precip_auto(recording) *recording = recording_new();
    struct refiner *refiner = refiner_new(&plan, recording);
    assert_ok(synthesize_process(&(struct record_visitor){feed, refiner}, getpid(), false));

    uint64_t call_bytes = arch_host()->link_register == REG_NONE ? MAX_CALL_BYTES : arch_host()->insn_alignment;
    uint64_t inner = return_address(), outer = return_address(), regs[REG_COUNT] = {0};
    struct perf_branch_entry calls[DEPTH] = {{.from = inner - call_bytes}, {.from = outer - call_bytes}};
    for (size_t count = 1; count <= DEPTH; count++) {
        struct record record = {.type = PERF_RECORD_SAMPLE, .pid = getpid(), .tid = getpid()};
        record.sample = (struct sample){.branches = calls,
                                        .branch_count = count,
                                        .user_regs = {PERF_SAMPLE_REGS_ABI_64, arch_host()->sample_regs_mask, regs}};
        refine(refiner, &record);
        uint64_t expected[] = {PERF_CONTEXT_USER, 0, inner, outer, STACK_CUT_TOO_DEEP};
        assert_int_equal(record.sample.chain_len, count == DEPTH ? PRECIP_COUNT(expected) : 2 + count);
        assert_memory_equal(record.sample.chain, expected, record.sample.chain_len * sizeof(uint64_t));
    }
    refiner_free(refiner);
    plan_fini(&plan);
    precip_event_list_free(list);
}

static bool repeats(struct twins *twins, uint32_t type, int32_t tid, uint64_t id)
{
    return twins_repeat(twins, &(struct record){.type = type, .tid = tid, .id = id});
}

TEST(of_two_events_on_one_thread_only_the_later_counts)
{
    enum { EARLY_ID = 10, LATE_ID = 11, CHILD = 500, OTHER = 501 };
    precip_scoped(twins_fini) struct twins twins = {0};
    precip_map_put(&twins.origins, EARLY_ID, NULL)->thread = 0;
    precip_map_put(&twins.origins, LATE_ID, NULL)->thread = 1;
    assert_false(repeats(&twins, PERF_RECORD_SAMPLE, CHILD, LATE_ID));
    assert_true(repeats(&twins, PERF_RECORD_SAMPLE, CHILD, EARLY_ID));
    assert_false(repeats(&twins, PERF_RECORD_SAMPLE, OTHER, EARLY_ID));
    /* The next thread of that number may have only the early event. */
    assert_false(repeats(&twins, PERF_RECORD_EXIT, CHILD, EARLY_ID));
    assert_false(repeats(&twins, PERF_RECORD_SAMPLE, CHILD, EARLY_ID));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_branch_record_of_calls_becomes_return_addresses),
        cmocka_unit_test(of_two_events_on_one_thread_only_the_later_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
