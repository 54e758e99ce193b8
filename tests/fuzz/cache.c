/* Cache entries, the archives that carry them, and the kallsyms text that one kind is made from. */
#include <sys/mman.h>

#include "base/file.h"
#include "binary/kallsyms.h"
#include "binary/tarball.h"
#include "support/target.h"

/* The parts are used whatever the checksum says, since an archive can bring an entry that has a right one. */
static void read_as_entry(struct precip_bytes bytes)
{
    struct cache_entry entry = {0};
    cache_parse(bytes, &entry);
    if (!entry.parts[0].data || !entry.parts[1].data)
        return;
    struct symbol_table table = symbol_table_from(&entry);
    for (size_t i = 0; i < table.len; i++) {
        const struct symbol *symbol = symbol_table_at(&table, table.items[i].start);
        const char *name = symbol ? pool_string(table.names, symbol->name) : NULL;
        if (name && strlen(name) >= table.names.size)
            abort();
    }
}

static void read_as_tarball(struct precip_bytes bytes)
{
    int fd = memfd_create("archive", 0);
    if (pwrite(fd, bytes.data, bytes.size, 0) < 0)
        abort();
    gzFile tarball = gzdopen(fd, "rb");
    precip_autofclose FILE *nowhere = fopen("/dev/null", "w");
    struct tarball_member member;
    while (tarball_next(tarball, &member) == TARBALL_MEMBER && tarball_extract(tarball, &member, nowhere)) {
    }
    gzclose(tarball);
}

static void read_as_kallsyms(struct precip_bytes bytes)
{
    struct kallsyms symbols = kallsyms_parse(strndup((const char *)bytes.data, bytes.size));
    kallsyms_fini(&symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct precip_bytes bytes = {data, size};
    read_as_entry(bytes);
    read_as_tarball(bytes);
    read_as_kallsyms(bytes);
    return 0;
}
