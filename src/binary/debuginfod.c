#include "binary/debuginfod.h"

#include <dlfcn.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);

struct debuginfod {
    void *client; /* NULL if the library is missing */
    find_function *find[2];
    void (*end)(void *client);
};

static struct debuginfod *load_client(const struct precip_notices *notices)
{
    struct debuginfod *debuginfod = precip_new(struct debuginfod);
    void *library = dlopen(CLIENT_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        precip_notice(notices, "DEBUGINFOD_URLS is ignored, as " CLIENT_LIBRARY " is not installed");
        return debuginfod;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    debuginfod->find[DEBUGINFOD_CODE] = dlsym(library, "debuginfod_find_executable");
    debuginfod->find[DEBUGINFOD_DEBUG] = dlsym(library, "debuginfod_find_debuginfo");
    debuginfod->end = dlsym(library, "debuginfod_end");
    debuginfod->client = begin();
    return debuginfod;
}

void debuginfod_free(struct debuginfod *debuginfod)
{
    if (debuginfod && debuginfod->client)
        debuginfod->end(debuginfod->client);
    free(debuginfod);
}

struct elf_file *debuginfod_fetch(struct binary *binary, const struct build_id *id, enum debuginfod_file which)
{
    struct binary_store *store = binary->store;
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")] || !id->size || store->options.live)
        return NULL;
    if (!store->debuginfod)
        store->debuginfod = load_client(&store->options.notices);
    if (!store->debuginfod->client)
        return NULL;
    precip_autofree char *path = NULL;
    uint64_t started_ns = precip_now_ns();
    precip_autoclose int fd = store->debuginfod->find[which](store->debuginfod->client, id->bytes, id->size, &path);
    uint64_t seconds = (precip_now_ns() - started_ns) / PRECIP_NS_PER_S;
    if (seconds)
        precip_notice(&store->options.notices,
                      "waited %u s for debuginfod, which %s %s; unset DEBUGINFOD_URLS to do without", (unsigned)seconds,
                      fd < 0 ? "had nothing for" : "sent a file for", binary->name);
    return fd < 0 ? NULL : elf_file_open(path);
}
