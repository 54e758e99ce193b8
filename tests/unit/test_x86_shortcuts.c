/* The two quick ways of reading x86-64 code against Zydis. */
#include "unit.h"

#include "arch/x86_64.h"
#include "base/memory.h"

enum { ROUNDS = 1000000, ADDR = 0x1000 };

struct specimen {
    uint64_t words[4];
    struct precip_bytes code;
};

static void make_specimen(struct specimen *specimen, uint64_t *seed)
{
    static const uint8_t prefixes[] = {0x66, 0xf2, 0xf3, 0x2e, 0x64, 0x0f, 0x0f, 0x0f, REX, REX, REX, REX};
    uint8_t *bytes = (uint8_t *)specimen->words;
    for (size_t i = 0; i < PRECIP_COUNT(specimen->words); i++)
        specimen->words[i] = seeded_random(seed);
    for (size_t i = seeded_random(seed) % 4; i--;) {
        uint8_t prefix = prefixes[seeded_random(seed) % sizeof(prefixes)];
        bytes[i] = prefix == REX ? REX | (bytes[i] & 0xf) : prefix;
    }
    size_t size = seeded_random(seed) % (2 * sizeof(specimen->words));
    specimen->code = (struct precip_bytes){bytes, MIN(size, sizeof(specimen->words))};
}

#define DIFFERS(member) (quick->member != full->member)

static bool operands_differ(const struct operand *quick, const struct operand *full)
{
    return DIFFERS(kind) || DIFFERS(reg) || DIFFERS(size) || DIFFERS(shift) || DIFFERS(is_signed) || DIFFERS(immediate);
}

static bool memory_differs(const struct memory_ref *quick, const struct memory_ref *full)
{
    return DIFFERS(base) || DIFFERS(index) || DIFFERS(scale) || DIFFERS(index_size) || DIFFERS(index_is_signed) ||
           DIFFERS(reads) || DIFFERS(writes) || DIFFERS(thread_local) || DIFFERS(implicit) || DIFFERS(atomic) ||
           DIFFERS(is_float) || DIFFERS(size) || DIFFERS(displacement) || DIFFERS(base_step);
}

static const char *difference(const struct insn *quick, const struct insn *full)
{
    if (DIFFERS(addr) || DIFFERS(length) || DIFFERS(flow) || DIFFERS(target) || DIFFERS(indirect) || DIFFERS(condition))
        return "flow";
    if (DIFFERS(op) || DIFFERS(cost) || DIFFERS(interruptible) || DIFFERS(keeps_carry) || DIFFERS(fusible))
        return "operation";
    if (DIFFERS(regs_read) || DIFFERS(regs_written))
        return "registers";
    for (size_t i = 0; i < PRECIP_COUNT(full->src); i++)
        if (operands_differ(&quick->src[i], &full->src[i]))
            return "sources";
    if (operands_differ(&quick->dst, &full->dst) || operands_differ(&quick->dst2, &full->dst2))
        return "destination";
    return memory_differs(&quick->memory, &full->memory) ? "memory operand" : NULL;
}

TEST(common_instructions_decode_as_with_zydis)
{
    uint64_t seed = 1, decoded = 0;
    for (int i = 0; i < ROUNDS; i++) {
        struct specimen specimen;
        struct insn quick, full;
        make_specimen(&specimen, &seed);
        if (!x86_decode_common(specimen.code, ADDR, &quick))
            continue;
        decoded++;
        const char *different = x86_decode_any(specimen.code, ADDR, &full) ? difference(&quick, &full) : "validity";
        if (different)
            fail_msg("%016llx differs in its %s", (unsigned long long)bswap_64(specimen.words[0]), different);
    }
    assert_true(decoded > ROUNDS / 20);
}

TEST(outlines_agree_with_zydis_on_every_valid_instruction)
{
    uint64_t seed = 1;
    for (int i = 0; i < ROUNDS; i++) {
        struct specimen specimen;
        struct insn full;
        make_specimen(&specimen, &seed);
        struct insn_outline quick = x86_outline(specimen.code);
        assert_in_range(quick.length, 1, MAX(specimen.code.size, 1));
        if (!x86_decode_any(specimen.code, ADDR, &full))
            continue;
        if (quick.length != full.length || quick.flow != full.flow || quick.indirect != full.indirect ||
            (full.target && quick.target_offset != (int32_t)(full.target - ADDR)) ||
            quick.repeats != full.interruptible || quick.padding != (full.op == OP_NOP) ||
            quick.slow != (full.cost == COST_SLOW))
            fail_msg("they differ on %016llx", (unsigned long long)bswap_64(specimen.words[0]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(common_instructions_decode_as_with_zydis),
                                       cmocka_unit_test(outlines_agree_with_zydis_on_every_valid_instruction)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
