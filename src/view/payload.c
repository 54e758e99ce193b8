#include "view/payload.h"

#include "perfdata/data_source.h"
#include "perfdata/tracepoints.h"
#include "view/format.h"

enum { NUMBER_WIDTH = 16, DATA_SOURCE_WIDTH = 97 };

void payload_data_source(text_buffer *text, uint64_t source)
{
    static const char *const labels[DATA_SOURCE_PARTS] = {" |OP ", "|LVL ", "|SNP ", "|TLB ", "|LCK ", "|BLK  "};
    char words[DATA_SOURCE_TEXT_MAX];
    size_t start = text->len;
    format_number(text, source, 16, NUMBER_WIDTH, ' ');
    for (enum data_source_part part = 0; part < DATA_SOURCE_PARTS; part++) {
        format_string(text, labels[part]);
        format_string(text, data_source_text(source, part, words));
    }
    while (text->len < start + DATA_SOURCE_WIDTH)
        precip_vec_push(text, ' ');
}

static const char *branch_kind(const struct perf_branch_entry *branch)
{
    static const char *const kinds[1 << 4] = {"",         "COND", "UNCOND",  "IND",    "CALL",
                                              "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                              "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
    static const char *const extended[1 << 4] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
                                                 "ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"};
    return kinds[branch->type] ?: extended[branch->new_type] ?: "";
}

void payload_branches(text_buffer *text, const struct sample *sample)
{
    static const char *const speculation[] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch_entry *branch = &sample->branches[i];
        format_string(text, " 0x");
        format_number(text, branch->from, 16, 0, ' ');
        format_string(text, "/0x");
        format_number(text, branch->to, 16, 0, ' ');
        format_string(text, branch->predicted ? "/P" : branch->mispred ? "/M" : "/-");
        format_string(text, branch->in_tx ? "/X" : "/-");
        format_string(text, branch->abort ? "/A/" : "/-/");
        format_number(text, branch->cycles, 10, 0, ' ');
        format_string(text, "/");
        format_string(text, branch_kind(branch));
        format_string(text, "/");
        format_string(text, speculation[branch->spec]);
        format_string(text, " ");
    }
}

static char *name_kernel_function(void *space, unsigned long long *run_addr, char **module)
{
    struct code code = space_resolve(space, *run_addr, UINT64_MAX);
    const struct symbol *symbol = code.binary ? binary_symbol_at(code.binary, code.addr) : NULL;
    if (!symbol)
        return NULL;
    *run_addr -= code.addr - symbol->start;
    *module = NULL;
    return (char *)binary_symbol_name(code.binary, symbol);
}

void payload_trace(text_buffer *text, const struct recording *recording, const struct replayed *sample)
{
    struct kernel_namer namer = {name_kernel_function, sample->kernel_space};
    format_safe(text, tracepoint_text(recording, sample->record, namer));
}
