/* A binary's facts, bytes and symbols, each from the source that its kind has. */
#include <inttypes.h>

#include "binary/demangle.h"
#include "binary/elf_symbols.h"
#include "binary/jit.h"
#include "binary/kernel.h"
#include "binary/locate.h"

uint32_t binary_index(const struct binary *binary)
{
    return binary->index;
}

enum binary_kind binary_kind(const struct binary *binary)
{
    return binary->identity.kind;
}

bool binary_is_kernel(const struct binary *binary)
{
    return binary && (binary->identity.kind == BINARY_KERNEL || binary->identity.kind == BINARY_MODULE);
}

bool binary_is_system_file(const struct binary *binary)
{
    const char *path = binary->path;
    return starts_with(path, "/usr/") || starts_with(path, "/lib") || starts_with(path, "/bin/") ||
           starts_with(path, "/sbin/");
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

const char *binary_name(const struct binary *binary)
{
    return binary->name;
}

const struct build_id *binary_build_id(struct binary *binary)
{
    if (binary_is_kernel(binary))
        kernel_identify(binary);
    else if (!binary->build_id.size)
        locate_file(binary);
    return &binary->build_id;
}

const struct arch *binary_arch(struct binary *binary)
{
    const struct elf_file *file = locate_file(binary);
    if (file)
        return arch_by_elf_machine(file->header.e_machine);
    return arch_of_recording(binary->origin.arch_name);
}

Elf *binary_elf(struct binary *binary)
{
    const struct elf_file *file = locate_file(binary);
    return file ? file->elf : NULL;
}

struct precip_bytes binary_bytes(struct binary *binary, uint64_t addr)
{
    if (binary_is_kernel(binary))
        return kernel_bytes(binary, addr);
    if (binary->jit)
        return jit_bytes(binary, addr);
    const struct elf_file *file = locate_file(binary);
    return file ? elf_file_bytes_at(file, addr) : (struct precip_bytes){0};
}

static const struct symbol_table *functions(struct binary *binary)
{
    if (binary->jit)
        binary->functions = jit_symbols(binary);
    else if (binary_first_need(binary, PART_FUNCTIONS))
        binary->functions = binary_is_kernel(binary) ? kernel_functions(binary) : elf_functions(binary);
    return &binary->functions;
}

const struct symbol *binary_symbol_at(struct binary *binary, uint64_t addr)
{
    enum { RECENT_BYTES = 256 };
    const struct symbol_table *table = functions(binary);
    uint32_t *recent = &binary->store->recent_functions[addr / RECENT_BYTES % RECENT_FUNCTIONS];
    if (*recent < table->len && addr - table->items[*recent].start < table->items[*recent].size)
        return &table->items[*recent];
    const struct symbol *symbol = symbol_table_at(table, addr);
    *recent = symbol ? symbol - table->items : 0;
    return symbol;
}

const struct symbol *binary_symbols(struct binary *binary, size_t *count)
{
    *count = functions(binary)->len;
    return binary->functions.items;
}

const struct symbol *binary_variable_at(struct binary *binary, uint64_t addr)
{
    if (binary_first_need(binary, PART_VARIABLES))
        binary->variables = elf_variables(binary);
    return symbol_table_at(&binary->variables, addr);
}

bool binary_symbol_is_named(const struct symbol *symbol)
{
    return symbol->name != SYMBOL_UNNAMED;
}

const char *binary_symbol_raw_name(struct binary *binary, const struct symbol *symbol)
{
    const char *name = binary->jit ? jit_symbol_name(binary, symbol)
                       : symbol_table_holds(&binary->variables, symbol)
                           ? pool_string(binary->variables.names, symbol->name)
                           : pool_string(binary->functions.names, symbol->name);
    return name ? name : store_format(binary->store, "sub_%" PRIx64, symbol->start);
}

const char *binary_symbol_name(struct binary *binary, const struct symbol *symbol)
{
    return store_demangle(binary->store, binary_symbol_raw_name(binary, symbol));
}

const char *binary_signature(struct binary *binary, const char *raw_name)
{
    precip_autofree char *signature = demangle_with_parameters(raw_name);
    return signature ? precip_string_intern(&binary->store->strings, signature) : NULL;
}

const char *binary_problem(struct binary *binary)
{
    if (binary_kind(binary) == BINARY_DATA)
        return NULL;
    const struct symbol_table *table = functions(binary);
    if (!table->len && binary->problem)
        return binary->problem;
    if (binary_kind(binary) != BINARY_FILE || elf_has_full_symbols(binary))
        return NULL;
    return "the file is stripped; install its debug package, or set DEBUGINFOD_URLS";
}
