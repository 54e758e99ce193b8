#include "unit.h"

#include <sys/mman.h>

#include "arch/arch.h"
#include "base/memory.h"

enum { CONDITIONS = 16, ROUNDS = 200, PAGE = 4096 };

/* A function that loads its argument into the flags, and returns whether its conditional branch was taken. */
#if defined(__aarch64__)
static const uint32_t probe[] = {0xd51b4200, 0x52800020, 0x54000040, 0x52800000, 0xd65f03c0};
enum { BRANCH_AT = 8 };
#else
static const uint8_t probe[] = {0x57, 0x9d, 0xb8, 1, 0, 0, 0, 0x70, 2, 0x31, 0xc0, 0xc3};
enum { BRANCH_AT = 7 };
#endif

static void check_condition(const struct arch *arch, uint8_t *code, uint64_t *seed)
{
    const struct flag_bits *bits = &arch->flags;
    struct insn insn;
    assert_true(arch->decode((struct precip_bytes){code + BRANCH_AT, sizeof(probe) - BRANCH_AT}, 0, &insn));
    for (int round = 0; round < ROUNDS; round++) {
        struct regs regs = {.known = reg_bit(REG_FLAGS)};
        regs.value[REG_FLAGS] =
            seeded_random(seed) & (bits->negative | bits->zero | bits->carry | bits->overflow | bits->parity);
        bool taken = ((int (*)(uint64_t))code)(regs.value[REG_FLAGS]);
        assert_int_equal(arch->branch_taken(&insn, &regs), taken ? TRUTH_YES : TRUTH_NO);
    }
    if (insn.flow == FLOW_BRANCH)
        assert_int_equal(arch->branch_taken(&insn, &(struct regs){0}), TRUTH_UNKNOWN);
}

TEST(branches_go_where_the_processor_takes_them)
{
    const struct arch *arch = arch_host();
    uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!arch || code == MAP_FAILED) {
        skip_because("cannot run generated code here");
        return;
    }
    uint64_t seed = 1;
    for (unsigned condition = 0; condition < CONDITIONS; condition++) {
        memcpy(code, probe, sizeof(probe));
        code[BRANCH_AT] |= condition;
        __builtin___clear_cache((char *)code, (char *)code + sizeof(probe));
        check_condition(arch, code, &seed);
    }
    munmap(code, PAGE);
}

static struct insn arm64(uint32_t word)
{
    struct insn insn;
    assert_true(arch_by_name("arm64")->decode((struct precip_bytes){(uint8_t *)&word, sizeof(word)}, 0, &insn));
    return insn;
}

TEST(arm64_branches_on_register_bits)
{
    const struct arch *arch = arch_by_name("aarch64");
    const struct regs regs = {.known = reg_bit(1), .value = {[1] = UINT64_C(1) << 40}};
    const struct {
        uint32_t word;
        enum truth taken;
    } cases[] = {
        {0xb4000041, TRUTH_NO},      /* cbz x1 */
        {0x34000041, TRUTH_YES},     /* cbz w1 */
        {0xb7400041, TRUTH_YES},     /* tbnz x1, #40 */
        {0xb6400041, TRUTH_NO},      /* tbz x1, #40 */
        {0xb5000042, TRUTH_UNKNOWN}, /* cbnz x2 */
    };
    for (size_t i = 0; i < PRECIP_COUNT(cases); i++) {
        struct insn insn = arm64(cases[i].word);
        assert_int_equal(arch->branch_taken(&insn, &regs), cases[i].taken);
    }
}

TEST(arm64_operands_are_extended_and_shifted)
{
    const struct regs regs = {.known = reg_bit(1) | reg_bit(2), .value = {[1] = 1000, [2] = 0x1fffffffe}};
    uint64_t value;
    struct insn add = arm64(0x8b22cc20); /* add x0, x1, w2, sxtw #3 */
    assert_true(operand_value(&add.src[1], &regs, &value));
    assert_int_equal(value, -16);
    struct insn load = arm64(0xf862d820); /* ldr x0, [x1, w2, sxtw #3] */
    assert_true(memory_address(&load.memory, &regs, &value));
    assert_int_equal(value, 984);
    assert_int_equal(arm64(0x927df020).src[1].immediate, -8);                 /* and x0, x1, #~7 */
    assert_int_equal(arm64(0xb200f3e0).src[0].immediate, 0x5555555555555555); /* mov x0, #0x5555... */
}

TEST(any_bytes_decode_safely)
{
    const struct arch *arches[] = {arch_by_name("x86_64"), arch_by_name("aarch64")};
    uint64_t seed = 2;
    for (int round = 0; round < 40000; round++) {
        const struct arch *arch = arches[round % 2];
        uint64_t words[] = {seeded_random(&seed), seeded_random(&seed)};
        struct precip_bytes code = {(uint8_t *)words, seeded_random(&seed) % sizeof(words)};
        struct insn insn;
        if (!arch->decode(code, words[1], &insn))
            continue;
        assert_in_range(insn.length, 1, code.size);
        struct insn_outline outline = arch->outline(code);
        assert_int_equal(outline.length, insn.length);
        assert_int_equal(outline.flow, insn.flow);
        if (insn.dst.kind == OPERAND_REG && insn.dst.reg < REG_GENERAL)
            assert_true(insn.regs_written & reg_bit(insn.dst.reg));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_go_where_the_processor_takes_them),
        cmocka_unit_test(arm64_branches_on_register_bits),
        cmocka_unit_test(arm64_operands_are_extended_and_shifted),
        cmocka_unit_test(any_bytes_decode_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
