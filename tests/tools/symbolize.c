/*
 * Prints what precip reads from an ELF file, for comparison with other tools.
 *
 *   symbolize FILE             START SIZE NAME of each function
 *   symbolize FILE - < ADDRS   for each hex address, a line with FUNCTION<tab>FILE:LINE of each frame, innermost first
 */
#include <inttypes.h>

#include "binary/space.h"

static void print_functions(struct binary *binary)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++)
        printf("%" PRIx64 " %" PRIx32 " %s\n", symbols[i].start, symbols[i].size,
               binary_symbol_name(binary, &symbols[i]));
}

static void print_frames(struct binary *binary)
{
    for (char line[64]; fgets(line, sizeof(line), stdin); putchar('\n')) {
        size_t count;
        uint64_t addr = strtoull(line, NULL, 16);
        const struct inline_frame *frames = binary_frames_at(binary, addr, &count);
        for (size_t i = 0; i < count; i++) {
            struct source_line source = frames[i].calls ? frames[i].call : binary_line_at(binary, addr);
            printf("%s%s\t%s:%" PRIu32, i ? "\t" : "", frames[i].function, source.file ?: "??", source.line);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    precip_auto(binary_store) *store = binary_store_new(&(struct binary_options){0});
    struct space *space = space_new(store);
    space_apply(space, &(struct record){.type = PERF_RECORD_MMAP,
                                        .misc = PERF_RECORD_MISC_USER,
                                        .mmap = {.length = 1, .path = argv[1], .executable = true}});
    (argc > 2 ? print_frames : print_functions)(space_mapping(space, 0)->binary);
    space_free(space);
    return EXIT_SUCCESS;
}
