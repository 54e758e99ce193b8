/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS], and the same with a symbol. */
#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "event/list.h"

#ifdef __aarch64__
enum { CODE_LENGTH = HW_BREAKPOINT_LEN_4 };
#else
enum { CODE_LENGTH = sizeof(long) };
#endif

/* False if the field holds modifiers, and not an access. */
static bool parse_access(const char *field, uint32_t *access)
{
    if (!field || !*field || field[strspn(field, "rwx")])
        return false;
    *access = (strchr(field, 'r') ? HW_BREAKPOINT_R : 0) | (strchr(field, 'w') ? HW_BREAKPOINT_W : 0) |
              (strchr(field, 'x') ? HW_BREAKPOINT_X : 0);
    return true;
}

/* As much of the object's start as one aligned debug register covers. */
static uint64_t usual_length(uint32_t access, uint64_t address, uint64_t size)
{
    if (access == HW_BREAKPOINT_X)
        return CODE_LENGTH;
    uint64_t length = HW_BREAKPOINT_LEN_8;
    while (length > HW_BREAKPOINT_LEN_1 && (length > size || address % length))
        length /= 2;
    return length;
}

struct precip_error *precip_name_breakpoint(struct precip_event_list *list, struct precip_name *name, char *rest)
{
    struct precip_event_spec *spec;
    PRECIP_TRY(precip_list_add(list, name->text, "breakpoint", PERF_TYPE_BREAKPOINT, &spec));
    char *field = precip_name_next_field(rest), *after = field ? precip_name_next_field(field) : NULL;
    const char *target = strsep(&rest, "/");
    uint64_t address = 0, length = 0;
    uint32_t access = HW_BREAKPOINT_RW;
    spec->origin->access_given = parse_access(field, &access);
    spec->origin->length_given = rest;
    precip_name_add_modifiers(list, name, spec->origin->access_given ? NULL : field);
    precip_name_add_modifiers(list, name, after);

    if (*target && !isdigit((unsigned char)*target))
        spec->symbol = target;
    else if (!precip_parse_number(target, &address))
        return precip_error_new(EINVAL, "a breakpoint needs an address or a symbol, as in mem:0x1000/8:w");
    if (rest && (!precip_parse_number(rest, &length) || !length))
        return precip_error_new(EINVAL, "the length must be 1, 2, 4 or 8");
    if (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X)
        return precip_error_new(EINVAL, "one breakpoint cannot watch both execution and data");
    spec->attr.bp_type = access;
    spec->attr.bp_addr = address;
    spec->attr.bp_len = length ? length : usual_length(access, address, HW_BREAKPOINT_LEN_4);
    return NULL;
}

static struct precip_error *move_event(struct precip_event *event, const struct perf_event_attr *to)
{
    /* The kernel wants the rest of the attr as it now holds it, and exec has cleared enable_on_exec there. */
    union precip_attr moved = event->as;
    moved.attr.bp_type = to->bp_type;
    moved.attr.bp_addr = to->bp_addr;
    moved.attr.bp_len = to->bp_len;
    moved.attr.disabled = !event->switched_on;
    int code = event->ops->control(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (uintptr_t)&moved);
    if (code == EINVAL && moved.attr.enable_on_exec) {
        moved.attr.enable_on_exec = moved.attr.disabled = false;
        code = event->ops->control(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (uintptr_t)&moved);
    }
    if (code)
        return precip_error_new(code, "cannot move %s to %#llx: %s", event->name, to->bp_addr, strerror(code));
    event->as = moved;
    event->switched_on = !moved.attr.disabled;
    return NULL;
}

struct precip_error *precip_spec_move_breakpoint(struct precip_event_spec *spec, uint64_t address, uint64_t size)
{
    struct perf_event_attr *attr = &spec->attr;
    if (attr->type != PERF_TYPE_BREAKPOINT || !spec->origin)
        return precip_error_new(EINVAL, "%s is not a breakpoint of an event list", spec->name);
    attr->bp_addr = address;
    if (!spec->origin->access_given)
        attr->bp_type = size ? HW_BREAKPOINT_RW : HW_BREAKPOINT_X;
    if (!spec->origin->length_given)
        attr->bp_len = usual_length(attr->bp_type, address, size);
    PRECIP_LOCKED();
    struct precip_event *event;
    LIST_FOREACH (event, &spec->origin->events, of_origin)
        PRECIP_TRY(move_event(event, attr));
    return NULL;
}
