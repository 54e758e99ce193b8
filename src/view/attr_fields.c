#include "view/attr_fields.h"

#include <inttypes.h>

#include "perfdata/format.h"
#include "view/format.h"

static const char *const sample_bits[] = {"IP",
                                          "TID",
                                          "TIME",
                                          "ADDR",
                                          "READ",
                                          "CALLCHAIN",
                                          "ID",
                                          "CPU",
                                          "PERIOD",
                                          "STREAM_ID",
                                          "RAW",
                                          "BRANCH_STACK",
                                          "REGS_USER",
                                          "STACK_USER",
                                          "WEIGHT",
                                          "DATA_SRC",
                                          "IDENTIFIER",
                                          "TRANSACTION",
                                          "REGS_INTR",
                                          "PHYS_ADDR",
                                          "AUX",
                                          "CGROUP",
                                          "DATA_PAGE_SIZE",
                                          "CODE_PAGE_SIZE",
                                          "WEIGHT_STRUCT",
                                          NULL};
static const char *const read_bits[] = {"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST", NULL};
static const char *const branch_bits[] = {"USER",      "KERNEL",   "HV",       "ANY",       "ANY_CALL",  "ANY_RETURN",
                                          "IND_CALL",  "ABORT_TX", "IN_TX",    "NO_TX",     "COND",      "CALL_STACK",
                                          "IND_JUMP",  "CALL",     "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX",
                                          "PRIV_SAVE", "COUNTERS", NULL};
/* The two bits of precise_ip have one name. */
static const char *const flag_bits[] = {"disabled",
                                        "inherit",
                                        "pinned",
                                        "exclusive",
                                        "exclude_user",
                                        "exclude_kernel",
                                        "exclude_hv",
                                        "exclude_idle",
                                        "mmap",
                                        "comm",
                                        "freq",
                                        "inherit_stat",
                                        "enable_on_exec",
                                        "task",
                                        "watermark",
                                        "precise_ip",
                                        "",
                                        "mmap_data",
                                        "sample_id_all",
                                        "exclude_host",
                                        "exclude_guest",
                                        "exclude_callchain_kernel",
                                        "exclude_callchain_user",
                                        "mmap2",
                                        "comm_exec",
                                        "use_clockid",
                                        "context_switch",
                                        "write_backward",
                                        "namespaces",
                                        "ksymbol",
                                        "bpf_event",
                                        "aux_output",
                                        "cgroup",
                                        "text_poke",
                                        "build_id",
                                        "inherit_thread",
                                        "remove_on_exec",
                                        "sigtrap",
                                        "defer_callchain",
                                        "defer_output"};

struct field {
    const char *name;
    uint64_t value;
    bool hex;
    const char *const *bits;
};

typedef PRECIP_VEC(struct field) field_list;

static field_list fields_of(const struct perf_event_attr *attr)
{
    const struct field before_flags[] = {
        {"type", .value = attr->type},
        {"size", .value = attr->size},
        {"config", attr->config, .hex = true},
        {"{ sample_period, sample_freq }", .value = attr->sample_period},
        {"sample_type", attr->sample_type, .bits = sample_bits},
        {"read_format", attr->read_format, .bits = read_bits},
    };
    const struct field after_flags[] = {
        {"{ wakeup_events, wakeup_watermark }", .value = attr->wakeup_events},
        {"bp_type", .value = attr->bp_type},
        {"{ bp_addr, config1 }", attr->config1, .hex = true},
        {"{ bp_len, config2 }", attr->config2, .hex = true},
        {"branch_sample_type", attr->branch_sample_type, .bits = branch_bits},
        {"sample_regs_user", attr->sample_regs_user, .hex = true},
        {"sample_stack_user", .value = attr->sample_stack_user},
        {"clockid", .value = (uint32_t)attr->clockid},
        {"sample_regs_intr", attr->sample_regs_intr, .hex = true},
        {"aux_watermark", .value = attr->aux_watermark},
        {"sample_max_stack", .value = attr->sample_max_stack},
        {"aux_sample_size", .value = attr->aux_sample_size},
        {"sig_data", .value = attr->sig_data},
    };
    field_list fields = {0};
    precip_vec_append(&fields, before_flags, PRECIP_COUNT(before_flags));
    for (size_t bit = 0; bit < PRECIP_COUNT(flag_bits); bit++) {
        uint64_t value = strcmp(flag_bits[bit], "precise_ip") ? attr_flags(attr) >> bit & 1 : attr->precise_ip;
        if (*flag_bits[bit])
            precip_vec_push(&fields, (struct field){flag_bits[bit], .value = value});
    }
    precip_vec_append(&fields, after_flags, PRECIP_COUNT(after_flags));
    return fields;
}

/** The caller frees. */
static char *text_of(const struct field *field)
{
    if (!field->bits)
        return field->hex ? precip_format("%#" PRIx64, field->value) : precip_format("%" PRIu64, field->value);
    text_buffer text = {0};
    uint64_t left = field->value;
    for (size_t bit = 0; field->bits[bit]; left &= ~(UINT64_C(1) << bit++))
        if (left >> bit & 1)
            format_printf(&text, "%s%s", text.len ? "|" : "", field->bits[bit]);
    if (left)
        format_printf(&text, "%s%#" PRIx64, text.len ? "|" : "", left);
    precip_vec_push(&text, '\0');
    return text.items;
}

void attr_fields_print(FILE *out, const struct perf_event_attr *attr)
{
    precip_scoped(precip_vec_fini) field_list fields = fields_of(attr);
    precip_vec_each (field, &fields) {
        precip_autofree char *text = text_of(field);
        if (field->value || field == fields.items)
            fprintf(out, "%s%s: %s", field == fields.items ? "" : ", ", field->name, text);
    }
}

void attr_fields_add_json(struct json_object *object, const struct perf_event_attr *attr)
{
    precip_scoped(precip_vec_fini) field_list fields = fields_of(attr);
    precip_vec_each (field, &fields) {
        /* A union goes by its first member. */
        const char *name = field->name + strspn(field->name, "{ ");
        precip_autofree char *key = precip_format("%.*s", (int)strcspn(name, ","), name);
        precip_autofree char *text = text_of(field);
        if (field->value && field->bits)
            json_set_text(object, key, text);
        else if (field->value || field == fields.items)
            json_set_count(object, key, field->value);
    }
}
