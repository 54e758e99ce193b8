/* Perf maps and jitdumps, and the table that is made of them. */
#include "binary/jit_table.h"
#include "support/target.h"

/* Every function must be found again where it ran, and lead back there. */
static void look_up(const struct jit_table *table, const struct symbol *symbol)
{
    uint64_t offset, addr;
    const struct jit_function *function = jit_table_function_at(table, symbol->start + symbol->size - 1, &offset);
    if (!function || !jit_table_resolve(table, function->run_addr + offset, function->time_ns, &addr))
        abort();
    uint64_t run_addr = function->run_addr + offset;
    jit_function_line(function, offset);
    function = jit_table_function_at(table, addr, &offset);
    if (!function || function->run_addr + offset != run_addr)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct jit_map_date dates[] = {{40, 7}, {90, 3}};
    jit_functions functions = {0};
    jit_parse_dump((struct precip_bytes){data, size}, size % 2, &functions);
    if (!functions.len)
        jit_parse_map((struct precip_bytes){data, size}, dates, PRECIP_COUNT(dates), &functions);
    precip_auto(jit_table) *table = jit_table_new(&functions);
    struct symbol_table symbols = jit_table_symbols(table);
    for (size_t i = 0; i < symbols.len; i++)
        look_up(table, &symbols.items[i]);
    return 0;
}
