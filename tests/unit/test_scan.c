/* The quick scan of x86-64 code against the full decoder. */
#include "unit.h"

#include "arch/arch.h"

TEST(scan_agrees_with_decode_on_every_valid_instruction)
{
    static const uint8_t prefixes[] = {0x66, 0xf2, 0xf3, 0x2e, 0x64, 0x48, 0x41, 0x0f, 0x0f, 0x0f};
    const struct arch *arch = arch_by_name("x86_64");
    uint64_t seed = 1;
    for (int i = 0; i < 1000000; i++) {
        uint64_t words[] = {seeded_random(&seed), seeded_random(&seed), seeded_random(&seed)};
        uint8_t *bytes = (uint8_t *)words;
        for (size_t k = seeded_random(&seed) % 4; k--;)
            bytes[k] = prefixes[seeded_random(&seed) % sizeof(prefixes)];
        struct precip_bytes code = {bytes, seeded_random(&seed) % sizeof(words)};
        struct insn full, quick;
        bool scanned = arch->scan(code, 0x1000, &quick);
        assert_true(!scanned || quick.length <= code.size);
        if (!arch->decode(code, 0x1000, &full))
            continue;
        if (!scanned || quick.length != full.length || quick.flow != full.flow || quick.target != full.target ||
            quick.indirect != full.indirect || quick.interruptible != full.interruptible ||
            (quick.op == OP_NOP) != (full.op == OP_NOP) || (quick.cost == COST_SLOW) != (full.cost == COST_SLOW))
            fail_msg("they differ on %016llx", (unsigned long long)bswap_64(words[0]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(scan_agrees_with_decode_on_every_valid_instruction)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
