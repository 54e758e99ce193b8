/* The records that `script` can show between the samples. */
#include <inttypes.h>
#include <sys/mman.h>

#include "view/format.h"
#include "view/script.h"

bool script_shows_record(const struct script_records *wanted, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
        return wanted->mmaps;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return wanted->tasks;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return wanted->switches;
    case PERF_RECORD_LOST:
        return wanted->losses;
    default:
        return false;
    }
}

/* What only MMAP2 says: which file it is, and the permissions. */
static void put_identity(text_buffer *text, const struct record *record)
{
    const struct record_mmap *map = &record->mmap;
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        format_string(text, " <");
        for (size_t i = 0; i < map->build_id.size; i++)
            format_number(text, map->build_id.bytes[i], 16, 2, '0');
        format_string(text, ">");
    } else {
        format_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, map->major, map->minor, map->inode, map->generation);
    }
    format_printf(text, "]: %c%c%c%c ", map->prot & PROT_READ ? 'r' : '-', map->prot & PROT_WRITE ? 'w' : '-',
                  map->prot & PROT_EXEC ? 'x' : '-', map->flags & MAP_SHARED ? 's' : 'p');
}

static void put_mmap(text_buffer *text, const struct record *record)
{
    const struct record_mmap *map = &record->mmap;
    bool is_long = record->bytes->type == PERF_RECORD_MMAP2;
    format_printf(text, "PERF_RECORD_MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, is_long ? "2" : "",
                  record->pid, record->tid, map->start, map->length, map->file_offset);
    if (is_long)
        put_identity(text, record);
    else
        format_string(text, map->executable ? "]: x " : "]: r ");
    format_safe(text, map->path);
}

static void put_switch(text_buffer *text, const struct record *record)
{
    bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    format_printf(text, "PERF_RECORD_SWITCH%s %s%s", record->type == PERF_RECORD_SWITCH ? "" : "_CPU_WIDE",
                  leaves ? "OUT" : "IN", record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? " preempt" : "");
}

void script_record(text_buffer *text, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
        return put_mmap(text, record);
    case PERF_RECORD_COMM:
        format_printf(text, "PERF_RECORD_COMM%s: ", record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "");
        format_safe(text, record->comm);
        return format_printf(text, ":%d/%d", record->pid, record->tid);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return format_printf(text, "PERF_RECORD_%s(%d:%d):(%d:%d)", record->type == PERF_RECORD_FORK ? "FORK" : "EXIT",
                             record->pid, record->tid, record->parent.pid, record->parent.tid);
    case PERF_RECORD_LOST:
        return format_printf(text, "PERF_RECORD_LOST lost %" PRIu64, record->lost);
    default:
        return put_switch(text, record);
    }
}
