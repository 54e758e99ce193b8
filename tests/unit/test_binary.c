/* Address spaces, JIT tables and symbol tables against plain models, and the cache against damage. */
#include "unit.h"

#include "binary/demangle.h"
#include "binary/jit_table.h"
#include "binary/space.h"

enum { SPAN = 300, ROUNDS = 50, PIECES = 40 };

static struct record mmap_record(uint64_t start, uint64_t length, uint64_t offset, const char *path)
{
    return (struct record){.type = PERF_RECORD_MMAP,
                           .misc = PERF_RECORD_MISC_USER,
                           .mmap = {start, length, offset, path, .executable = true}};
}

TEST(later_mappings_replace_what_they_overlap)
{
    static const char *const paths[] = {"/no/such/a", "/no/such/b", "/no/such/c"};
    precip_auto(binary_store) *store = binary_store_new(&(struct binary_options){0});
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct {
            const char *path;
            uint64_t offset;
        } model[2 * SPAN] = {0};
        struct space *space = space_new(store);
        for (int i = 0; i < PIECES; i++) {
            uint64_t start = seeded_random(&seed) % SPAN, length = seeded_random(&seed) % (SPAN / 4);
            struct record record = mmap_record(start, length, seeded_random(&seed) % SPAN, paths[i % 3]);
            space_apply(space, &record);
            for (uint64_t at = 0; at < length; at++) {
                model[start + at].path = record.mmap.path;
                model[start + at].offset = record.mmap.file_offset + at;
            }
            space_resolve(space, seeded_random(&seed) % SPAN, 0);
        }
        struct space *child = space_clone(space, 2);
        space_free(space);
        for (uint64_t addr = 0; addr < PRECIP_COUNT(model); addr++) {
            struct code code = space_resolve(child, addr, 0);
            assert_string_equal(code.binary ? binary_path(code.binary) : "", model[addr].path ? model[addr].path : "");
            assert_int_equal(code.addr, model[addr].path ? model[addr].offset : addr);
            assert_int_equal(space_resolve(child, space_run_addr(child, code), 0).addr, code.addr);
        }
        space_free(child);
    }
}

/* The latest function there at the time, or else the first to come. */
static const struct jit_function *occupant(const struct jit_function *log, uint64_t run_addr, uint64_t time_ns)
{
    const struct jit_function *found = NULL;
    for (const struct jit_function *function = log; function < log + PIECES; function++)
        if (run_addr - function->run_addr < function->size && (!found || function->time_ns <= time_ns))
            found = function;
    return found;
}

static void check_jit_lookup(const struct jit_table *table, const struct jit_function *log, uint64_t run_addr,
                             uint64_t time_ns)
{
    const struct jit_function *expected = occupant(log, run_addr, time_ns);
    uint64_t addr, offset;
    assert_int_equal(jit_table_resolve(table, run_addr, time_ns, &addr), expected != NULL);
    if (!expected)
        return;
    assert_ptr_equal(jit_table_function_at(table, addr, &offset)->name, expected->name);
    assert_int_equal(expected->run_addr + offset, run_addr);
}

TEST(jit_functions_are_found_by_address_and_time)
{
    static const char names[PIECES + 1] = "";
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct jit_function log[PIECES];
        for (size_t i = 0; i < PIECES; i++)
            log[i] = (struct jit_function){seeded_random(&seed) % SPAN, i / 2 + 1,
                                           1 + seeded_random(&seed) % (1 + round), 1, .name = &names[i]};
        jit_functions functions = {0};
        precip_vec_append(&functions, log, PIECES);
        precip_auto(jit_table) *table = jit_table_new(&functions);
        for (uint64_t run_addr = 0; run_addr < SPAN + ROUNDS; run_addr++)
            for (uint64_t time_ns = 0; time_ns <= PIECES / 2; time_ns += 2)
                check_jit_lookup(table, log, run_addr, time_ns);
    }
}

static const char *name_at(const struct symbol_table *table, uint64_t addr)
{
    const struct symbol *symbol = symbol_table_at(table, addr);
    return !symbol ? "none" : binary_symbol_is_named(symbol) ? pool_string(table->names, symbol->name) : "unnamed";
}

TEST(aliases_labels_and_nested_functions)
{
    static const struct symbol_candidate listed[] = {
        {100, "weak", 20, .type = STT_FUNC, .binding = STB_WEAK},
        {100, "__global_with_underscores", 20, .type = STT_FUNC, .binding = STB_GLOBAL},
        {100, "global", 20, .type = STT_FUNC, .binding = STB_GLOBAL},
        {100, "a_longer_local", 20, .type = STT_FUNC, .binding = STB_LOCAL},
        {104, "label_inside", .room = 900},
        {108, "nested", 4, .type = STT_FUNC},
        {130, "label", .room = 900},
        {140, NULL, .size = 10},
    };
    static const struct {
        uint64_t addr;
        const char *name;
    } expected[] = {{99, "none"},  {100, "global"}, {105, "global"},  {111, "nested"}, {112, "global"},
                    {120, "none"}, {139, "label"},  {140, "unnamed"}, {150, "none"}};
    precip_scoped(symbol_builder_fini) struct symbol_builder builder = {0};
    precip_scoped(cache_fini) struct cache memory = {0};
    struct cache_entry entry = {0};
    for (size_t i = 0; i < PRECIP_COUNT(listed); i++)
        symbol_builder_add(&builder, listed[i]);
    symbol_builder_finish(&builder, &memory, &entry);
    struct symbol_table table = symbol_table_from(&entry);
    for (size_t i = 0; i < PRECIP_COUNT(expected); i++)
        assert_string_equal(name_at(&table, expected[i].addr), expected[i].name);
}

TEST(names_are_demangled_without_parameters_or_hash)
{
    static const char *const cases[][2] = {
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvNtCsgEmfK2I1SDS_4core3fmt5write", "core::fmt::write"},
        {"_Znot mangled", "(none)"},
        {"main", "(none)"},
    };
    for (size_t i = 0; i < PRECIP_COUNT(cases); i++) {
        precip_autofree char *plain = demangle(cases[i][0]);
        assert_string_equal(plain ? plain : "(none)", cases[i][1]);
    }
}

TEST(long_names_are_demangled_too)
{
    enum { LENGTH = 3000 };
    precip_autofree char *mangled = precip_format("_ZN%dx%0*d3runEv", LENGTH, LENGTH - 1, 0);
    precip_autofree char *plain = demangle(mangled);
    assert_non_null(plain);
    assert_string_equal(plain + LENGTH, "::run");
}

TEST(any_damage_to_a_cache_entry_is_noticed)
{
    uint8_t data[SPAN];
    uint64_t seed = 3;
    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = seeded_random(&seed);
    struct cache_file file;
    struct cache_entry entry = {{{data, 13}, {0}, {data, sizeof(data)}}};
    cache_lay_out(&entry, &file);
    precip_autovec(uint8_t) stored = {0};
    for (size_t i = 0; i < PRECIP_COUNT(file.pieces); i++)
        precip_vec_append(&stored, file.pieces[i].data, file.pieces[i].size);
    for (size_t at = 0; at < stored.len; at++) {
        assert_false(cache_parse((struct precip_bytes){stored.items, at}, &entry));
        stored.items[at] ^= 1 << at % 8;
        /* Only padding may change unnoticed. */
        if (cache_parse((struct precip_bytes){stored.items, stored.len}, &entry)) {
            assert_int_equal(entry.parts[0].size + entry.parts[2].size, 13 + sizeof(data));
            assert_memory_equal(entry.parts[0].data, data, 13);
            assert_memory_equal(entry.parts[2].data, data, sizeof(data));
        }
        stored.items[at] ^= 1 << at % 8;
    }
    assert_true(cache_parse((struct precip_bytes){stored.items, stored.len}, &entry));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_mappings_replace_what_they_overlap),
        cmocka_unit_test(jit_functions_are_found_by_address_and_time),
        cmocka_unit_test(aliases_labels_and_nested_functions),
        cmocka_unit_test(names_are_demangled_without_parameters_or_hash),
        cmocka_unit_test(long_names_are_demangled_too),
        cmocka_unit_test(any_damage_to_a_cache_entry_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
