/* The correction on hand-made samples, for the events and processors that no test machine need have. */
#include "unit.h"

#include <link.h>
#include <linux/hw_breakpoint.h>

#include "skid/skid.h"

static enum skid_treatment treatment(const char *arch, const char *cpu_id, const char *pmu, struct perf_event_attr attr)
{
    precip_auto(recording) *recording = recording_new();
    recording->arch = arch;
    recording->cpu_id = cpu_id;
    recording_add_event(recording, &attr, "event", pmu, NULL, 0);
    return skid_treatment_of(recording, recording->events.items);
}

#define INTEL "GenuineIntel,6,85,4"
#define ZEN5 "AuthenticAMD,26,2,1"
#define ATTR(...) ((struct perf_event_attr){.type = __VA_ARGS__})

TEST(events_are_treated_by_their_kind)
{
    const struct {
        const char *arch, *cpu_id, *pmu;
        struct perf_event_attr attr;
        enum skid_treatment expected;
    } rows[] = {
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_SOFTWARE, .precise_ip = 3), TREAT_INTERRUPT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS), TREAT_EXACT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_TRACEPOINT), TREAT_EXACT},
        {"x86_64", INTEL, "uprobe", ATTR(9), TREAT_EXACT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_X), TREAT_EXACT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_W), TREAT_ONE_BACK},
        {"aarch64", "", "", ATTR(PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_W), TREAT_EXACT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_HARDWARE), TREAT_INTERRUPT},
        {"x86_64", INTEL, "cpu_atom", ATTR(PERF_TYPE_HARDWARE, .config = UINT64_C(10) << 32), TREAT_INTERRUPT},
        {"x86_64", INTEL, "cpu", ATTR(PERF_TYPE_RAW, .config = 0x3c), TREAT_INTERRUPT},
        {"x86_64", INTEL, "cpu", ATTR(PERF_TYPE_RAW, .config = 0x1cd, .precise_ip = 1), TREAT_ONE_BACK},
        {"x86_64", ZEN5, "cpu", ATTR(PERF_TYPE_HARDWARE, .precise_ip = 2), TREAT_INTERRUPT},
        {"aarch64", "", "armv8_pmuv3_0", ATTR(8, .config = 0x11), TREAT_INTERRUPT},
        {"aarch64", "", "", ATTR(PERF_TYPE_HARDWARE, .precise_ip = 3), TREAT_INTERRUPT},
        {"aarch64", "", "arm_spe_0", ATTR(9), TREAT_EXACT},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS), TREAT_UNBOUNDED},
        {"x86_64", INTEL, "", ATTR(PERF_TYPE_HW_CACHE), TREAT_UNBOUNDED},
    };
    for (size_t i = 0; i < PRECIP_COUNT(rows); i++)
        if (treatment(rows[i].arch, rows[i].cpu_id, rows[i].pmu, rows[i].attr) != rows[i].expected)
            fail_msg("row %zu", i);
}

#if defined(__x86_64__)

/* Never run. Its labels are local, so that the symbol table holds its functions only. */
__asm__(".pushsection .text; .type specimen,@function; specimen:"
        ".Ltop: add $1,%r8;"
        ".Lcompare: cmp %rsi,(%rdi);"
        ".Lbranch: je .Ljoin;"
        ".Lconstant: mov $1,%eax;"
        ".Ljoin: add $2,%r9;"
        ".Lcall: call specimen_callee;"
        ".Lresume: dec %rcx;"
        ".Llatch: jnz .Ltop; ret; .size specimen,.-specimen;"
        ".type specimen_callee,@function; specimen_callee:"
        ".Lentry: add $3,%r10;"
        ".Lreturn: ret; .size specimen_callee,.-specimen_callee;"
        ".type specimen_intruder,@function; specimen_intruder:"
        "mov $5,%eax;"
        ".Lintrusion: jmp .Llatch; .size specimen_intruder,.-specimen_intruder;"
        ".data; .p2align 3; labels: .quad .Ltop, .Lcompare, .Lbranch, .Lconstant, .Ljoin, .Lcall, .Lresume, .Llatch,"
        ".Lentry, .Lreturn, .Lintrusion; .popsection");

enum label { TOP, COMPARE, BRANCH, CONSTANT, JOIN, CALL, RESUME, LATCH, ENTRY, RETURN, INTRUSION, LABEL_COUNT };
extern const uint64_t labels[LABEL_COUNT];

enum { PERF_AX = 1 << 0, PERF_FLAGS = 1 << 9, ZERO_FLAG = 1 << 6, RESUME_FLAG = 1 << 16, SAMPLES = 1000 };

struct bench {
    struct recording *recording;
    struct binary_store *store;
    struct space *space;
    struct precip_team *team;
    struct skid *skid;
    PRECIP_MAP(struct {
        uint64_t key;
        struct skid_site *site;
    }) sites;
};

static int map_own_code(struct dl_phdr_info *program, __attribute__((unused)) size_t size, void *space)
{
    precip_autofree char *path = realpath("/proc/self/exe", NULL);
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
         segment++) {
        struct record_mmap map = {program->dlpi_addr + segment->p_vaddr, segment->p_memsz, segment->p_offset, path,
                                  .executable = true};
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            space_apply(space, &(struct record){PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, .mmap = map});
    }
    return 1;
}

static struct bench bench_for(const char *cpu_id)
{
    struct bench bench = {recording_new(), .store = binary_store_new(&(struct binary_options){0})};
    struct perf_event_attr attr = {PERF_TYPE_HARDWARE, .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
                                   .sample_regs_user = PERF_AX | PERF_FLAGS,
                                   .branch_sample_type = PERF_SAMPLE_BRANCH_ANY};
    bench.recording->cpu_id = cpu_id;
    recording_add_event(bench.recording, &attr, "cycles", "cpu", NULL, 0);
    bench.space = space_new(bench.store);
    dl_iterate_phdr(map_own_code, bench.space);
    bench.team = precip_team_new();
    bench.skid = skid_new(bench.recording, bench.team);
    return bench;
}

static void bench_fini(struct bench *bench)
{
    precip_map_fini(&bench->sites);
    skid_free(bench->skid);
    precip_team_free(bench->team);
    space_free(bench->space);
    binary_store_free(bench->store);
    recording_free(bench->recording);
}

static struct record sample_at(enum label label)
{
    return (struct record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, .sample.ip = labels[label]};
}

static observation_id observe(struct bench *bench, const struct record *record, enum skid_treatment treatment)
{
    struct skid_site **site = &precip_map_put(&bench->sites, record->sample.ip, NULL)->site;
    struct skid_evidence evidence = {record, bench->space, space_resolve(bench->space, record->sample.ip, 0),
                                     .treatment = treatment};
    observation_id id = skid_observe(bench->skid, site, &evidence).observation;
    assert_int_equal(skid_observe(bench->skid, site, &evidence).observation, id);
    skid_add_weight(bench->skid, id, SAMPLES);
    return id;
}

static struct skid_verdict judge(struct bench *bench, struct record record)
{
    observation_id id = observe(bench, &record, TREAT_INTERRUPT);
    skid_solve(bench->skid, SKID_INSTRUCTIONS);
    return skid_verdict(bench->skid, id, 0);
}

static struct skid_verdict judge_with_regs(struct bench *bench, enum label label, uint64_t rax, uint64_t flags)
{
    struct record record = sample_at(label);
    record.sample.user_regs =
        (struct sample_regs){PERF_SAMPLE_REGS_ABI_64, PERF_AX | PERF_FLAGS, (uint64_t[]){rax, flags}};
    return judge(bench, record);
}

static struct skid_verdict judge_with_branch(struct bench *bench, enum label label, enum label from, enum label to)
{
    const uint64_t kernel = 0xffffffff81000000;
    struct perf_branch_entry branches[] = {{.from = labels[label], .to = kernel},
                                           {.from = labels[from], .to = labels[to]}};
    struct record record = sample_at(label);
    record.sample.branches = branches;
    record.sample.branch_count = PRECIP_COUNT(branches);
    return judge(bench, record);
}

#define assert_at(code, label) assert_int_equal(space_run_addr(bench.space, code), labels[label])

TEST(registers_settle_a_join_only_if_they_leave_one_path)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    struct skid_verdict verdict = judge_with_regs(&bench, JOIN, 1, 0);
    assert_at(verdict.prev, CONSTANT);
    assert_int_equal(verdict.how, HOW_TRACED);
    verdict = judge_with_regs(&bench, JOIN, 1, ZERO_FLAG);
    assert_at(verdict.prev, BRANCH);
    assert_int_equal(verdict.how, HOW_TRACED);

    assert_int_equal(judge(&bench, sample_at(JOIN)).how, HOW_ESTIMATED);
}

TEST(a_sample_keeps_its_observation_when_a_jump_to_it_is_found_later)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    struct record record = sample_at(LATCH), intrusion = sample_at(INTRUSION);
    record.sample.user_regs = (struct sample_regs){PERF_SAMPLE_REGS_ABI_64, PERF_AX | PERF_FLAGS, (uint64_t[]){1, 0}};
    observation_id id = observe(&bench, &record, TREAT_INTERRUPT);
    observe(&bench, &intrusion, TREAT_INTERRUPT);
    skid_solve(bench.skid, SKID_INSTRUCTIONS);
    assert_int_equal(skid_verdict(bench.skid, id, 0).how, HOW_ESTIMATED);
    assert_int_equal(observe(&bench, &record, TREAT_INTERRUPT), id);
}

TEST(a_branch_record_settles_it_unless_it_is_stale)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    struct skid_verdict verdict = judge_with_branch(&bench, JOIN, BRANCH, JOIN);
    assert_at(verdict.prev, BRANCH);
    assert_int_equal(verdict.how, HOW_TRACED);
    verdict = judge_with_branch(&bench, JOIN, LATCH, TOP);
    assert_at(verdict.prev, CONSTANT);
    assert_int_equal(verdict.how, HOW_TRACED);

    assert_int_equal(judge_with_branch(&bench, JOIN, RETURN, RESUME).how, HOW_ESTIMATED);
    assert_int_equal(judge_with_branch(&bench, JOIN, LATCH, JOIN).how, HOW_ESTIMATED);
    assert_at(judge_with_branch(&bench, RESUME, BRANCH, JOIN).prev, RETURN);
    bench.recording->events.items[0].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY_CALL;
    assert_int_equal(judge_with_branch(&bench, JOIN, LATCH, TOP).how, HOW_ESTIMATED);
}

TEST(the_stack_follows_the_blame)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    struct record record = sample_at(ENTRY);
    record.sample.stack = (struct precip_bytes){(const uint8_t *)&labels[RESUME], sizeof(uint64_t)};
    struct skid_verdict verdict = judge(&bench, record);
    assert_at(verdict.blamed, CALL);
    assert_at(verdict.dropped_caller, RESUME);
    assert_null(verdict.gained_caller.binary);
    verdict = judge(&bench, sample_at(RESUME));
    assert_at(verdict.blamed, RETURN);
    assert_at(verdict.gained_caller, RESUME);
    assert_null(verdict.dropped_caller.binary);
}

TEST(a_fused_compare_is_blamed_where_pairs_retire_as_one)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(INTEL);
    struct skid_verdict verdict = judge_with_regs(&bench, JOIN, 0, ZERO_FLAG);
    assert_at(verdict.prev, BRANCH);
    assert_at(verdict.blamed, COMPARE);
    bench.recording->cpu_id = ZEN5;
    assert_at(judge_with_regs(&bench, JOIN, 0, ZERO_FLAG).blamed, BRANCH);
}

TEST(an_instruction_that_faulted_keeps_its_samples)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    assert_at(judge_with_regs(&bench, COMPARE, 0, RESUME_FLAG).blamed, COMPARE);
    assert_at(judge_with_regs(&bench, COMPARE, 0, 0).blamed, TOP);
}

TEST(precise_samples_move_one_instruction_or_none)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(INTEL);
    struct record late = sample_at(CONSTANT), exact = late, counted = sample_at(CALL);
    exact.misc |= PERF_RECORD_MISC_EXACT_IP;
    observation_id ids[] = {observe(&bench, &late, TREAT_ONE_BACK), observe(&bench, &exact, TREAT_ONE_BACK),
                            observe(&bench, &counted, TREAT_UNBOUNDED)};
    skid_solve(bench.skid, SKID_INSTRUCTIONS);
    const enum label blamed[] = {BRANCH, CONSTANT, CALL};
    const enum skid_how how[] = {HOW_TRACED, HOW_EXACT, HOW_RAW};
    for (size_t i = 0; i < PRECIP_COUNT(ids) * SKID_LOTS; i++) {
        struct skid_verdict verdict = skid_verdict(bench.skid, ids[i / SKID_LOTS], i % SKID_LOTS);
        assert_at(verdict.blamed, blamed[i / SKID_LOTS]);
        assert_int_equal(verdict.how, how[i / SKID_LOTS]);
    }
}

/* Real code at any byte, with any registers and weights, as a damaged recording would give. */
TEST(any_sample_gets_a_consistent_verdict)
{
    precip_scoped(bench_fini) struct bench bench = bench_for(ZEN5);
    const struct mapping *code = space_mapping(bench.space, 0);
    uint64_t seed = 1, ips[20000];
    observation_id ids[PRECIP_COUNT(ips)];
    for (size_t i = 0; i < PRECIP_COUNT(ips); i++) {
        uint64_t regs[] = {seeded_random(&seed) % 3, seeded_random(&seed)};
        uint64_t word = code->start + seeded_random(&seed) % (code->end - code->start);
        struct record record = sample_at(TOP);
        record.sample.ip = ips[i] = i % 8 ? ips[i - 1] + 1 : word;
        record.sample.user_regs = (struct sample_regs){PERF_SAMPLE_REGS_ABI_64, i % 3 ? PERF_AX | PERF_FLAGS : 0, regs};
        record.sample.stack = (struct precip_bytes){(const uint8_t *)&word, sizeof(word)};
        ids[i] = observe(&bench, &record, TREAT_INTERRUPT);
        skid_add_weight(bench.skid, ids[i], UINT64_C(1) << seeded_random(&seed) % 24);
    }
    skid_solve(bench.skid, SKID_INSTRUCTIONS);
    for (size_t i = 0; i < PRECIP_COUNT(ips); i++) {
        struct skid_verdict verdict = skid_verdict(bench.skid, ids[i], i % SKID_LOTS);
        assert_true(verdict.confidence >= 0 && verdict.confidence <= 1);
        assert_int_equal(verdict.how == HOW_RAW, !verdict.prev.binary);
        if (verdict.how == HOW_RAW)
            assert_int_equal(verdict.blamed.addr, space_resolve(bench.space, ips[i], 0).addr);
    }
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_treated_by_their_kind),
#if defined(__x86_64__)
        cmocka_unit_test(registers_settle_a_join_only_if_they_leave_one_path),
        cmocka_unit_test(a_sample_keeps_its_observation_when_a_jump_to_it_is_found_later),
        cmocka_unit_test(a_branch_record_settles_it_unless_it_is_stale),
        cmocka_unit_test(the_stack_follows_the_blame),
        cmocka_unit_test(a_fused_compare_is_blamed_where_pairs_retire_as_one),
        cmocka_unit_test(an_instruction_that_faulted_keeps_its_samples),
        cmocka_unit_test(precise_samples_move_one_instruction_or_none),
        cmocka_unit_test(any_sample_gets_a_consistent_verdict),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
