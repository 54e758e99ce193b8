/*
 * The tracing-data section: a preamble, the ring buffer's own formats, ftrace's formats, and each system's tracepoint
 * formats. Symbols, printk formats and command names follow, which nothing here needs.
 */
#include "perfdata/features.h"
#include "perfdata/format.h"

static const char magic[] = {23, 8, 68, 't', 'r', 'a', 'c', 'i', 'n', 'g'};
/* They describe ftrace's own buffer, which samples never pass through, but perf refuses a file without them. */
static const struct {
    const char *name, *text;
} buffer_formats[] = {
    {"header_page", "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                    "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"},
    {"header_event", "# compressed entry header\n"},
};

enum { USUAL_PAGE_SIZE = 4096 };

static void read_formats(struct recording *recording, struct precip_cursor *section, const char *system)
{
    system = recording_keep(recording, system);
    for (uint32_t count = precip_cursor_u32(section); count && !section->failed; count--) {
        struct precip_cursor text = precip_cursor_split(section, precip_cursor_u64(section));
        if (text.left)
            recording_add_format(recording, system, (const char *)text.at, text.left);
    }
}

bool tracing_data_read(struct recording *recording, struct precip_cursor section)
{
    const void *start = precip_cursor_take(&section, sizeof(magic), 1);
    if (!start || memcmp(start, magic, sizeof(magic)) != 0)
        return false;
    precip_cursor_string(&section); /* the version */
    section.swapped = precip_cursor_u8(&section) != (__BYTE_ORDER == __BIG_ENDIAN);
    recording->long_size = precip_cursor_u8(&section);
    precip_cursor_u32(&section); /* the page size */
    for (size_t i = 0; i < PRECIP_COUNT(buffer_formats); i++) {
        precip_cursor_string(&section);
        precip_cursor_take(&section, precip_cursor_u64(&section), 1);
    }
    read_formats(recording, &section, "ftrace");
    for (uint32_t systems = precip_cursor_u32(&section); systems && !section.failed; systems--)
        read_formats(recording, &section, precip_cursor_string(&section));
    return !section.failed;
}

static void write_sized(const char *text, pack_buffer *out)
{
    pack_u64(out, strlen(text));
    pack_bytes(out, text, strlen(text));
}

bool tracing_data_write(const struct recording *recording, pack_buffer *out)
{
    pack_bytes(out, magic, sizeof(magic));
    pack_text(out, "0.6");
    pack_bytes(out, (uint8_t[]){__BYTE_ORDER == __BIG_ENDIAN, recording->long_size}, 2);
    pack_u32(out, USUAL_PAGE_SIZE);
    for (size_t i = 0; i < PRECIP_COUNT(buffer_formats); i++) {
        pack_text(out, buffer_formats[i].name);
        write_sized(buffer_formats[i].text, out);
    }
    pack_u32(out, 0); /* ftrace's formats */
    /* A system may come several times, so each format gets one of its own. */
    pack_u32(out, recording->formats.len);
    precip_vec_each (format, &recording->formats) {
        pack_text(out, format->system);
        pack_u32(out, 1);
        write_sized(format->text, out);
    }
    pack_u32(out, 0); /* symbols */
    pack_u32(out, 0); /* printk formats */
    pack_u64(out, 0); /* command names */
    return recording->formats.len;
}
