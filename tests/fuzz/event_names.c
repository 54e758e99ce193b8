/* Event names, one text a line. The made-up tracefs cannot define probes, so nothing reaches the kernel. */
#include "../unit/fake_machine.h"
#include "base/error.h"
#include "precip/event.h"
#include "support/target.h"

static void check_groups(const struct precip_event_list *list)
{
    size_t length = precip_event_list_length(list);
    for (size_t i = 0; i < length; i++) {
        const struct precip_event_spec *spec = precip_event_list_at(list, i);
        size_t end = spec->leader + spec->group_size;
        if (spec->leader > i || i >= end || end > length ||
            precip_event_list_at(list, spec->leader)->leader != spec->leader || !spec->name || !*spec->pmu)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (access(fake_machine, F_OK))
        make_fake_machine();
    struct precip_list_options options = {.size = sizeof(options), .sysfs = fake_machine, .tracefs = fake_machine};
    struct precip_event_list *list;
    if (precip_event_list_new(&options, &list))
        abort();
    precip_autofree char *text = precip_format("%.*s", (int)size, size ? (const char *)data : "");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        size_t before = precip_event_list_length(list);
        precip_auto(precip_error) *error = precip_event_list_parse(list, line);
        if ((precip_event_list_length(list) == before) != (error != NULL))
            abort();
    }
    check_groups(list);
    precip_event_list_free(list);
    return 0;
}
