#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/vec.h"

enum { READ_STEP = 4096 };

int precip_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

__attribute__((format(printf, 1, 0))) static char *read_text(const char *path_format, va_list args)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof(path), path_format, args);
    precip_autoclose int fd = precip_open_regular(path);
    precip_autovec(char) text = {0};
    if (fd < 0)
        return NULL;
    for (ssize_t got = 1; got; text.len += got) {
        if (!precip_vec_try_reserve(&text, READ_STEP))
            return NULL;
        got = TEMP_FAILURE_RETRY(read(fd, text.items + text.len, text.cap - text.len));
        if (got < 0)
            return NULL;
    }
    text.items[text.len - (text.len && text.items[text.len - 1] == '\n')] = '\0';
    return precip_move(&text.items);
}

char *precip_read_text(const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    char *text = read_text(path_format, args);
    va_end(args);
    return text;
}

long long precip_read_number(long long fallback, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    precip_autofree char *text = read_text(path_format, args);
    va_end(args);
    char *end = text;
    long long number = text ? strtoll(text, &end, 0) : 0;
    return end == text ? fallback : number;
}

struct precip_error *precip_map_file(const char *path, struct precip_bytes *bytes)
{
    struct stat status;
    *bytes = (struct precip_bytes){0};
    precip_autoclose int fd = precip_open_regular(path);
    if (fd < 0 && errno == EINVAL)
        return precip_error_new(EINVAL, "%s is not a regular file", path);
    if (fd < 0 || fstat(fd, &status))
        return precip_error_errno("cannot open %s", path);
    if (!status.st_size)
        return NULL;
    void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return precip_error_errno("cannot map %s", path);
    *bytes = (struct precip_bytes){data, status.st_size};
    return NULL;
}

void precip_unmap_file(struct precip_bytes *bytes)
{
    if (bytes->data)
        munmap((void *)bytes->data, bytes->size);
    *bytes = (struct precip_bytes){0};
}

bool precip_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

static int open_beside(struct precip_draft *draft, mode_t mode)
{
    precip_autofree char *copy = precip_strdup(draft->path);
    unsigned long long unique;
    if (getrandom(&unique, sizeof(unique), 0) < 0)
        return -1;
    draft->temporary = precip_format("%s/.precip-%llx.tmp", dirname(copy), unique);
    return open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

struct precip_error *precip_draft_open(struct precip_draft *draft, const char *path, mode_t mode)
{
    struct stat status;
    bool direct = !stat(path, &status) && !S_ISREG(status.st_mode);
    /* Replace the file that a link names, not the link. */
    char *resolved = direct ? NULL : realpath(path, NULL);
    *draft = (struct precip_draft){.path = resolved ? resolved : precip_strdup(path)};
    precip_autoclose int fd = direct ? open(path, O_WRONLY | O_CLOEXEC) : open_beside(draft, mode);
    if (fd < 0 || !(draft->file = fdopen(fd, "w")))
        return precip_error_errno("cannot write %s", path);
    precip_move_fd(&fd);
    return NULL;
}

struct precip_error *precip_draft_commit(struct precip_draft *draft)
{
    bool failed = ferror(draft->file);
    if (fclose(precip_move(&draft->file)) || failed || (draft->temporary && rename(draft->temporary, draft->path)))
        return precip_error_errno("cannot write %s", draft->path);
    free(precip_move(&draft->temporary));
    return NULL;
}

void precip_draft_fini(struct precip_draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    if (draft->temporary)
        unlink(draft->temporary);
    free(draft->temporary);
    free(draft->path);
    *draft = (struct precip_draft){0};
}
