/* event_attr NAME: prints the fields of the attr that a name sets, for comparison with perf's. */
#include "base/error.h"
#include "precip/event.h"

static struct precip_error *print_attr(struct precip_event_list **list, const char *name)
{
    PRECIP_TRY(precip_event_list_new(NULL, list));
    PRECIP_TRY(precip_event_list_parse(*list, name));
    const struct perf_event_attr *attr = &precip_event_list_at(*list, 0)->attr;
    printf("%u %llu %llu %llu %u %d %d %d %d %d %d %d\n", attr->type, attr->config, attr->config1, attr->config2,
           attr->bp_type, attr->exclude_user, attr->exclude_kernel, attr->exclude_hv, attr->exclude_idle,
           attr->precise_ip, attr->pinned, attr->exclusive);
    return NULL;
}

int main(int argc, char **argv)
{
    struct precip_event_list *list = NULL;
    precip_auto(precip_error) *error = print_attr(&list, argc > 1 ? argv[1] : "");
    precip_event_list_free(list);
    if (error)
        fprintf(stderr, "%s\n", precip_error_message(error));
    return error != NULL;
}
