/* Unwinds made-up registers and stacks over this program's own code, and evaluates made-up DWARF expressions. */
#include "unwind/unwind.h"
#include "profile/tasks.h"
#include "record/synthesize.h"
#include "support/target.h"
#include "unwind/rule.h"

enum { MAX_WORDS = 1024, MAX_OPS = 64, MAX_DEPTH = 200, GENERATED_START = 0x10000, GENERATED_BYTES = 0x1000 };
#define STACK_START UINT64_C(0x7ff000000000)

static struct binary_store *store;
static struct tasks *tasks;
static struct unwinder *unwinder;

static struct precip_error *apply(__attribute__((unused)) void *context, struct record *record)
{
    tasks_apply(tasks, record);
    return NULL;
}

static struct space *own_space(void)
{
    if (!store) {
        store = binary_store_new(&(struct binary_options){.live = true});
        tasks = tasks_new(store);
        unwinder = unwinder_new(arch_host());
        precip_error_free(synthesize_process(&(struct record_visitor){.visit = apply}, getpid(), false));
        tasks_apply(tasks,
                    &(struct record){.type = PERF_RECORD_MMAP,
                                     .misc = PERF_RECORD_MISC_USER,
                                     .pid = getpid(),
                                     .tid = getpid(),
                                     .mmap = {GENERATED_START, GENERATED_BYTES, .path = "//anon", .executable = true}});
    }
    return tasks_get(tasks, getpid(), getpid())->space;
}

/* Random words would never be addresses, so each begins with a byte that says where it points. */
static uint64_t read_word(struct precip_cursor *input, const struct space *space)
{
    uint8_t kind = precip_cursor_u8(input);
    if (kind < space_mapping_count(space)) {
        const struct mapping *mapping = space_mapping(space, kind);
        return mapping->start + precip_cursor_u32(input) % (mapping->end - mapping->start);
    }
    return kind == UINT8_MAX ? precip_cursor_u64(input) : STACK_START + precip_cursor_u8(input) * sizeof(uint64_t);
}

static void unwind(struct space *space, const struct record *record)
{
    struct unwound unwound = unwind_sample(unwinder, space, record, MAX_DEPTH);
    if (unwound.depth > MAX_DEPTH || unwound.end >= STACK_END_COUNT)
        abort();
    for (size_t i = 1; i < unwound.depth - (unwound.end != STACK_WHOLE) && unwound.depth; i++) {
        if (!space_mapping_at(space, unwound.addrs[i]) && !space_mapping_at(space, unwound.addrs[i] - 1))
            abort();
    }
}

static void evaluate(struct precip_cursor input, const struct sample *sample)
{
    precip_autofree struct expression *expression = precip_alloc(1, sizeof(*expression) + MAX_OPS * sizeof(Dwarf_Op));
    struct machine machine = {.stack_start = STACK_START, .stack = sample->stack};
    uint64_t result;
    arch_host()->load_regs(&sample->user_regs, &machine.regs);
    while (input.left && expression->length < MAX_OPS) {
        Dwarf_Op *op = &expression->ops[expression->length++];
        op->atom = precip_cursor_u8(&input);
        op->number = op->number2 = (int64_t)(int16_t)precip_cursor_u16(&input);
    }
    expression_evaluate(expression, &machine, STACK_START, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct space *space = own_space();
    struct precip_cursor input = precip_cursor_over(data, size);
    uint64_t mask = arch_host()->sample_regs_mask, words[MAX_WORDS];
    size_t registers = __builtin_popcountll(mask), count = 0;
    while (count < MAX_WORDS && (input.left || count < registers))
        words[count++] = read_word(&input, space);
    size_t stack_size = (count - registers) * sizeof(uint64_t);
    precip_autofree uint8_t *stack = memcpy(precip_alloc(stack_size + 1, 1), words + registers, stack_size);
    struct record record = {
        .type = PERF_RECORD_SAMPLE,
        .sample = {.user_regs = {PERF_SAMPLE_REGS_ABI_64, mask, words}, .stack = {stack, stack_size}}};
    unwind(space, &record);
    evaluate(precip_cursor_over(data, size), &record.sample);
    return 0;
}
