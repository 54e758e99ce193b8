#include "perfdata/input.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

enum { SPOOL_STEP = 256 << 10 };

struct precip_error *input_check_magic(const char *name, const void *start, size_t size)
{
    struct precip_cursor cursor = precip_cursor_over(start, size);
    uint64_t magic = precip_cursor_u64(&cursor);
    if (magic == FILE_MAGIC || magic == bswap_64(FILE_MAGIC))
        return NULL;
    if (!size)
        return precip_error_new(ENODATA, "%s is empty; make a recording with 'precip record'", name);
    if (!memcmp(&magic, "PERFFILE", sizeof(magic)))
        return precip_error_new(
            EPROTO, "%s is in the perf.data format of Linux 3.2 and earlier, which precip cannot read", name);
    if (!memcmp(&magic, ELFMAG, SELFMAG))
        return precip_error_new(EPROTO, "%s is a program, not a perf.data recording; profile it with 'precip run'",
                                name);
    return precip_error_new(EPROTO, "%s is not a perf.data recording; make one with 'precip record' or perf", name);
}

/** Takes `fd` over. */
static struct precip_error *add_file(struct input *input, int fd)
{
    struct stat status;
    precip_vec_push(&input->files, (struct input_file){.fd = fd});
    if (fd < 0 || fstat(fd, &status))
        return precip_error_errno("cannot read %s", input->name);
    precip_vec_last(&input->files)->size = precip_vec_last(&input->files)->data.size = status.st_size;
    return NULL;
}

static int open_temporary(const char *folder)
{
    precip_autofree char *path = precip_format("%s/precip-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static struct precip_error *spool(struct input *input, int fd)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    precip_autofree char *buffer = precip_alloc(SPOOL_STEP, 1);
    precip_autoclose int copy = open_temporary(folder);
    for (uint64_t total = 0;;) {
        /* The magic comes alone, so that an endless stream of something else is refused at once. */
        bool in_magic = total < WORD;
        char *into = buffer + (in_magic ? total : 0);
        ssize_t got = copy < 0 ? 0 : TEMP_FAILURE_RETRY(read(fd, into, in_magic ? WORD - total : SPOOL_STEP));
        if (got < 0)
            return precip_error_errno("cannot read %s", input->name);
        if (copy < 0 || !precip_write_all(copy, into, got))
            return precip_error_errno("cannot keep a copy of %s in %s (set TMPDIR to another folder)", input->name,
                                      folder);
        if (!got)
            return add_file(input, precip_move_fd(&copy));
        total += got;
        if (total == WORD)
            PRECIP_TRY(input_check_magic(input->name, buffer, total));
    }
}

struct precip_error *input_open_fd(struct input *input, int fd, const char *name)
{
    struct stat status;
    input->name = precip_strdup(name);
    if (fstat(fd, &status))
        return precip_error_errno("cannot read %s", name);
    if (isatty(fd))
        return precip_error_new(ENOTTY, "%s is a terminal; pipe a recording into it, or name a file with -i", name);
    if (!S_ISREG(status.st_mode))
        return spool(input, fd);
    input->written_ns = status.st_mtim.tv_sec * PRECIP_NS_PER_S + status.st_mtim.tv_nsec;
    return add_file(input, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static struct precip_error *open_folder(struct input *input, const char *path)
{
    precip_autofree char *first = precip_format("%s/data", path);
    precip_autoclose int fd = precip_open_regular(first);
    if (fd < 0 && (errno == ENOENT || errno == EINVAL))
        return precip_error_new(EISDIR, "%s is a folder, and not one that 'perf record --threads' wrote", path);
    if (fd < 0)
        return precip_error_errno("cannot open %s", first);
    PRECIP_TRY(input_open_fd(input, fd, path));
    for (size_t i = 0;; i++) {
        precip_autofree char *part = precip_format("%s/data.%zu", path, i);
        int part_fd = precip_open_regular(part);
        if (part_fd < 0)
            return errno == ENOENT ? NULL : precip_error_errno("cannot open %s", part);
        PRECIP_TRY(add_file(input, part_fd));
    }
}

struct precip_error *input_open(struct input *input, const char *path)
{
    struct stat status;
    if (!strcmp(path, "-"))
        return input_open_fd(input, STDIN_FILENO, "standard input");
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return open_folder(input, path);
    precip_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 && errno == ENOENT)
        return precip_error_new(ENOENT, "%s does not exist; make a recording with 'precip record', or name one with -i",
                                path);
    return fd < 0 ? precip_error_errno("cannot open %s", path) : input_open_fd(input, fd, path);
}

void input_fini(struct input *input)
{
    precip_vec_each (file, &input->files)
        precip_cleanup_fd(&file->fd);
    precip_vec_fini(&input->files);
    free(input->name);
}

ssize_t input_read_start(struct input_file *file, void *into, size_t size)
{
    struct stat status;
    ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, into, size, 0));
    if (got < 0 || fstat(file->fd, &status))
        return -1;
    file->size = status.st_size;
    return got;
}

static bool holds(const struct input_file *file, struct file_section section)
{
    return section.offset <= file->size && section.size <= file->size - section.offset;
}

bool input_read(const struct input_file *file, struct file_section section, void *into)
{
    return holds(file, section) &&
           TEMP_FAILURE_RETRY(pread(file->fd, into, section.size, (off_t)section.offset)) == (ssize_t)section.size;
}

void *input_load_section(const struct input_file *file, struct file_section section)
{
    if (!holds(file, section) || section.size > INPUT_MAX_SECTION)
        return NULL;
    precip_autofree void *bytes = precip_alloc(section.size + 1, 1);
    return input_read(file, section, bytes) ? precip_move(&bytes) : NULL;
}
