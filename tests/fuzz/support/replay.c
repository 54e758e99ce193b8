/* Stands in for libFuzzer: runs a target on no bytes, and then on each file that is named. */
#include "base/file.h"
#include "base/memory.h"
#include "target.h"

static void replay(struct precip_bytes bytes)
{
    /* On the heap, where AddressSanitizer sees a read past the end. */
    precip_autofree uint8_t *copy = precip_alloc(MAX(bytes.size, 1), 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    LLVMFuzzerTestOneInput(copy, bytes.size);
}

int main(int argc, char **argv)
{
    replay((struct precip_bytes){0});
    for (int i = 1; i < argc; i++) {
        precip_scoped(precip_unmap_file) struct precip_bytes bytes;
        precip_auto(precip_error) *error = precip_map_file(argv[i], &bytes);
        fprintf(stderr, "%s\n", error ? precip_error_message(error) : argv[i]);
        if (error)
            return EXIT_FAILURE;
        replay(bytes);
    }
    return EXIT_SUCCESS;
}
