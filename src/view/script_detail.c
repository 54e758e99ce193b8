#include "view/script.h"

#include <inttypes.h>

#include "view/format.h"
#include "view/payload.h"

enum { NUMBER_WIDTH = 16 };

/* perf's names, by its own numbering of the registers. */
static const char *register_name(const char *arch, unsigned number, char buffer[8])
{
    static const char *const x86[] = {"AX", "BX",    "CX", "DX", "SI", "DI", "BP", "SP",
                                      "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS"};
    static const char *const arm64[] = {[30] = "lr", "sp", "pc"};
    bool is_arm64 = arch_by_name(arch) == arch_by_name("aarch64");
    if (is_arm64 && number < PRECIP_COUNT(arm64) && arm64[number])
        return arm64[number];
    if (!is_arm64 && number < PRECIP_COUNT(x86))
        return x86[number];
    snprintf(buffer, 8, is_arm64 ? "x%u" : "R%u", is_arm64 ? number : number - (unsigned)PRECIP_COUNT(x86) + 8);
    return buffer;
}

static void append_registers(text_buffer *text, const char *arch, const struct sample_regs *regs)
{
    const uint64_t *value = regs->values;
    if (regs->mask)
        format_printf(text, " ABI:%" PRIu64 " ", regs->abi);
    for (uint64_t left = regs->mask; left; left &= left - 1)
        format_printf(text, "%5s:0x%" PRIx64 " ", register_name(arch, __builtin_ctzll(left), (char[8]){0}), *value++);
}

void script_detail(text_buffer *text, struct profile *profile, const struct replayed *replayed, enum script_field field)
{
    const struct sample *sample = &replayed->record->sample;
    const struct recording *recording = profile->events.items[replayed->hit.event].recording;
    switch (field) {
    case FIELD_ADDR:
    case FIELD_PHYS_ADDR:
        format_number(text, field == FIELD_ADDR ? sample->addr : sample->phys_addr, 16, NUMBER_WIDTH, ' ');
        break;
    case FIELD_TRACE:
        payload_trace(text, recording, replayed);
        break;
    case FIELD_DATA_SRC:
        payload_data_source(text, sample->data_src);
        break;
    case FIELD_BRSTACK:
        payload_branches(text, sample);
        break;
    case FIELD_WEIGHT:
        format_number(text, sample->weight, 10, NUMBER_WIDTH, ' ');
        break;
    case FIELD_IREGS:
    case FIELD_UREGS:
        append_registers(text, recording->arch, field == FIELD_IREGS ? &sample->intr_regs : &sample->user_regs);
        break;
    default:
        break;
    }
}
