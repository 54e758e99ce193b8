#include "unit.h"

#include <inttypes.h>
#include <locale.h>

#include "view/format.h"

static void check(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(controls_and_broken_bytes_are_escaped)
{
    check(text_safe("caf\xc3\xa9 \x1b[0m\t\xff\xc3"), "caf\xc3\xa9 \\x1b[0m\\x09\\xff\\xc3");
    check(text_safe("\xc2\x9b"), "\\xc2\\x9b");
    check(text_safe("\xef\xbf\xbf"), "\\xef\\xbf\\xbf");
    check(text_valid("\x1b\xed\xa0\x80"), "\x1b\\xed\\xa0\\x80");
}

TEST(any_bytes_fit_their_width)
{
    uint64_t seed = 3;
    static const char *const pieces[] = {"a", "::", "<", ">", "\xe6\xbc\xa2", "\xff", "\x1b", "operator", "{", "\xe6"};
    for (int round = 0; round < 2000; round++) {
        precip_scoped(precip_vec_fini) text_buffer name = {0};
        for (uint64_t left = seeded_random(&seed) % 30; left; left--)
            format_string(&name, pieces[seeded_random(&seed) % PRECIP_COUNT(pieces)]);
        precip_vec_push(&name, '\0');
        size_t width = seeded_random(&seed) % 40;
        precip_autofree char *fitted = text_fit_symbol(name.items, width);
        assert_in_range(text_width(fitted), 0, width);
        check(text_safe(fitted), fitted);
    }
}

TEST(a_shortened_symbol_keeps_the_function)
{
    const char *method = "std::map<std::pair<int, long>, std::vector<int> >::operator<<";
    check(text_fit_symbol(method, 55), "std::map<std::pair<…>, std::vector<…> >::operator<<");
    check(text_fit_symbol(method, 30), "std::map<…>::operator<<");
    check(text_fit_symbol(method, 12), "…operator<<");
    check(text_fit_symbol("engine::worker::poll::{{closure}}", 20), "…poll::{{closure}}");
}

TEST(numbers_read_as_printf_writes_them)
{
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        precip_scoped(precip_vec_fini) text_buffer text = {0};
        uint64_t number = seeded_random(&seed) >> round % 64;
        int width = round % 21;
        format_number(&text, number, 16, width, ' ');
        format_number(&text, number, 10, width, '0');
        precip_vec_push(&text, '\0');
        check(precip_format("%*" PRIx64 "%0*" PRIu64, width, number, width, number), text.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_broken_bytes_are_escaped),
        cmocka_unit_test(any_bytes_fit_their_width),
        cmocka_unit_test(a_shortened_symbol_keeps_the_function),
        cmocka_unit_test(numbers_read_as_printf_writes_them),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
