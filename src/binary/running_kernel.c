#include "binary/running_kernel.h"

#include <pthread.h>

#include "base/file.h"
#include "binary/elf_file.h"

#define KALLSYMS_PATH "/proc/kallsyms"

enum {
    LONGEST_NOTES = 4096,
    ANCHORS_WITHIN = 64 << 10, /* only per-CPU variables come before them */
    CODE_CHUNK = 256 << 10,
};

struct running_kernel {
    bool symbols_wanted, reader_running, core_tried;
    pthread_t reader;
    struct kallsyms symbols;
    int core_fd;
    Elf *core;
    PRECIP_MAP(struct {
        uint64_t key;
        uint8_t *data;
        size_t size;
    }) chunks;
};

struct running_kernel *running_kernel_new(void)
{
    struct running_kernel *kernel = precip_new(struct running_kernel);
    kernel->core_fd = -1;
    return kernel;
}

void running_kernel_free(struct running_kernel *kernel)
{
    if (kernel->reader_running)
        pthread_join(kernel->reader, NULL);
    kallsyms_fini(&kernel->symbols);
    elf_end(kernel->core);
    precip_cleanup_fd(&kernel->core_fd);
    precip_vec_each (chunk, &kernel->chunks)
        free(chunk->data);
    precip_map_fini(&kernel->chunks);
    free(kernel);
}

static size_t read_start(const char *path, void *buffer, size_t size)
{
    precip_autofclose FILE *file = fopen(path, "re");
    return file ? fread(buffer, 1, size, file) : 0;
}

static struct build_id read_notes(const char *path)
{
    uint8_t notes[LONGEST_NOTES];
    return elf_notes_build_id(precip_cursor_over(notes, read_start(path, notes, sizeof(notes))));
}

struct build_id running_kernel_build_id(void)
{
    return read_notes("/sys/kernel/notes");
}

struct build_id running_module_build_id(const char *module, size_t length)
{
    precip_autofree char *path = precip_format("/sys/module/%.*s/notes/.note.gnu.build-id", (int)length, module);
    return memchr(module, '/', length) ? (struct build_id){0} : read_notes(path);
}

struct kernel_anchors running_kernel_anchors(void)
{
    char *head = precip_alloc(ANCHORS_WITHIN + 1, 1);
    read_start(KALLSYMS_PATH, head, ANCHORS_WITHIN);
    precip_scoped(kallsyms_fini) struct kallsyms symbols = kallsyms_parse(head);
    return symbols.anchors;
}

static void *read_symbols(void *symbols)
{
    *(struct kallsyms *)symbols = kallsyms_parse(precip_read_text(KALLSYMS_PATH));
    return NULL;
}

void running_kernel_prefetch_symbols(struct running_kernel *kernel)
{
    if (!kernel->symbols_wanted && !pthread_create(&kernel->reader, NULL, read_symbols, &kernel->symbols))
        kernel->symbols_wanted = kernel->reader_running = true;
}

const struct kallsyms *running_kernel_symbols(struct running_kernel *kernel)
{
    if (kernel->reader_running)
        pthread_join(kernel->reader, NULL);
    else if (!kernel->symbols_wanted)
        read_symbols(&kernel->symbols);
    kernel->symbols_wanted = true;
    kernel->reader_running = false;
    return &kernel->symbols;
}

bool running_kernel_has_code(struct running_kernel *kernel)
{
    if (!kernel->core_tried && (kernel->core_fd = precip_open_regular("/proc/kcore")) >= 0) {
        elf_version(EV_CURRENT);
        kernel->core = elf_begin(kernel->core_fd, ELF_C_READ, NULL);
    }
    kernel->core_tried = true;
    return kernel->core;
}

/* Twice the step between chunks, so that a function that starts in one also ends in it. */
static size_t read_chunk(const struct running_kernel *kernel, uint64_t addr, uint8_t **data)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(kernel->core, i, &segment); i++) {
        uint64_t skipped = addr - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz)
            continue;
        size_t size = MIN(segment.p_filesz - skipped, 2 * CODE_CHUNK);
        *data = precip_alloc(size, 1);
        ssize_t got = pread(kernel->core_fd, *data, size, segment.p_offset + skipped);
        return MAX(got, 0);
    }
    return 0;
}

struct precip_bytes running_kernel_code(struct running_kernel *kernel, uint64_t base, uint64_t addr)
{
    if (addr < base)
        return (struct precip_bytes){0};
    uint64_t skipped = (addr - base) % CODE_CHUNK;
    bool is_new;
    __auto_type chunk = precip_map_put(&kernel->chunks, addr - skipped, &is_new);
    if (is_new)
        chunk->size = read_chunk(kernel, chunk->key, &chunk->data);
    if (skipped >= chunk->size)
        return (struct precip_bytes){0};
    return (struct precip_bytes){chunk->data + skipped, chunk->size - skipped};
}
