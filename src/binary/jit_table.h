/*
 * JIT functions by address and time. A function's own address is the one that it ran at, unless an earlier function
 * was there: then it gets a fresh one above all run-time addresses, so that an address always means one instruction.
 */
#pragma once

#include "binary/jit_log.h"
#include "binary/symbol_table.h"

struct jit_table;

/** Takes over the vector. Functions keep their own addresses in a table made from a longer log. */
struct jit_table *jit_table_new(jit_functions *functions);
void jit_table_free(struct jit_table *table);
PRECIP_DEFINE_AUTO(jit_table)

struct symbol_table jit_table_symbols(const struct jit_table *table);

/** The own address of what was at `run_addr` then, or failing that first came there. False if nothing ever was. */
bool jit_table_resolve(const struct jit_table *table, uint64_t run_addr, uint64_t time_ns, uint64_t *addr);

/** The function at an own address, and the offset in it. NULL if there is none. */
const struct jit_function *jit_table_function_at(const struct jit_table *table, uint64_t addr, uint64_t *offset);
