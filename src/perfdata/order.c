#include "perfdata/order.h"

#include <stddef.h>

struct entry {
    uint64_t time_ns;
    const struct perf_event_header *bytes;
};

struct block {
    PRECIP_VEC(struct entry) entries;
    size_t users; /* its runs, and whoever is filling it */
    uint64_t words[ORDER_BLOCK_SIZE / sizeof(uint64_t)];
};

/** Entries of one block, in time order. It ends before an entry without bytes, or with the block's entries. */
struct run {
    uint64_t time_ns; /* of the next entry */
    uint64_t serial;  /* settles ties in favour of what was pushed first */
    struct block *block;
    size_t next;
};

struct order {
    PRECIP_VEC(struct run) heap;
    PRECIP_VEC(struct block *) blocks, spare;
    block_list *retired;
    size_t used_blocks;
    struct block *open;   /* holds the run that the next push may extend, or NULL */
    struct block *popped; /* kept until the next pop, because its last record is still in use */
    void *copies;
    size_t copied_bytes;
    uint64_t serial;
    uint64_t newest_ns, newest_before_round_ns, released_ns;
};

struct order *order_new(void)
{
    return precip_new(struct order);
}

void order_free(struct order *order)
{
    if (!order)
        return;
    precip_vec_each (block, &order->blocks) {
        precip_vec_fini(&(*block)->entries);
        free(*block);
    }
    precip_vec_fini(&order->blocks);
    precip_vec_fini(&order->spare);
    precip_vec_fini(&order->heap);
    free(order);
}

static struct block *block_of(void *words)
{
    return (struct block *)((char *)words - offsetof(struct block, words));
}

void *order_get_block(struct order *order)
{
    if (!order->spare.len) {
        precip_vec_push(&order->blocks, precip_new(struct block));
        precip_vec_push(&order->spare, *precip_vec_last(&order->blocks));
    }
    struct block *block = order->spare.items[--order->spare.len];
    block->entries.len = 0;
    block->users = 1;
    order->used_blocks++;
    return block->words;
}

void order_put_block(struct order *order, void *block)
{
    if (!block || --block_of(block)->users)
        return;
    order->used_blocks--;
    if (order->retired)
        precip_vec_push(order->retired, block);
    else
        precip_vec_push(&order->spare, block_of(block));
}

void order_retire_blocks_to(struct order *order, block_list *retired)
{
    order->retired = retired;
}

void order_reuse_blocks(struct order *order, block_list *retired)
{
    while (retired->len)
        precip_vec_push(&order->spare, block_of(retired->items[--retired->len]));
}

size_t order_held_bytes(const struct order *order)
{
    return order->used_blocks * ORDER_BLOCK_SIZE;
}

static bool precedes(const struct run *a, const struct run *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial < b->serial;
}

__attribute__((noinline)) static void start_run(struct order *order, struct block *block, uint64_t time_ns)
{
    precip_vec_extend(&block->entries, 1);
    struct run run = {time_ns, order->serial++, block, block->entries.len};
    size_t at = order->heap.len;
    precip_vec_extend(&order->heap, 1);
    for (; at && precedes(&run, &order->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        order->heap.items[at] = order->heap.items[(at - 1) / 2];
    order->heap.items[at] = run;
    order->open = block;
    block->users++;
}

void order_push_in_block(struct order *order, void *block, uint64_t time_ns, const struct perf_event_header *bytes)
{
    struct block *holder = block_of(block);
    if (holder != order->open || time_ns < precip_vec_last(&holder->entries)->time_ns)
        start_run(order, holder, time_ns);
    precip_vec_push(&holder->entries, (struct entry){time_ns, bytes});
    order->newest_ns = MAX(order->newest_ns, time_ns);
}

static void *take_space(struct order *order, size_t size)
{
    if (!order->copies || order->copied_bytes + size > ORDER_BLOCK_SIZE) {
        order_put_block(order, order->copies);
        order->copies = order_get_block(order);
        order->copied_bytes = 0;
    }
    void *space = (char *)order->copies + order->copied_bytes;
    order->copied_bytes += roundup(size, sizeof(uint64_t));
    return space;
}

void *order_push_space(struct order *order, uint64_t time_ns, size_t size)
{
    void *space = take_space(order, size);
    order_push_in_block(order, order->copies, time_ns, space);
    return space;
}

void order_push(struct order *order, uint64_t time_ns, const struct perf_event_header *bytes)
{
    /* Charging the block for the entry makes it fill up, and so be reused with its entries. */
    take_space(order, sizeof(struct entry));
    order_push_in_block(order, order->copies, time_ns, bytes);
}

void order_release(struct order *order, uint64_t time_ns)
{
    order->released_ns = MAX(order->released_ns, time_ns);
}

void order_end_round(struct order *order)
{
    order_release(order, order->newest_before_round_ns);
    order->newest_before_round_ns = order->newest_ns;
}

static inline void sink_first_run(struct order *order)
{
    struct run *heap = order->heap.items;
    for (size_t at = 0, child; (child = 2 * at + 1) < order->heap.len; at = child) {
        child += child + 1 < order->heap.len && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            break;
        struct run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

__attribute__((noinline)) static void end_first_run(struct order *order)
{
    struct run *run = order->heap.items;
    if (run->serial + 1 == order->serial)
        order->open = NULL;
    if (order->popped)
        order_put_block(order, order->popped->words);
    order->popped = run->block;
    *run = order->heap.items[--order->heap.len];
}

static inline const struct perf_event_header *pop_first(struct order *order)
{
    struct run *run = order->heap.items;
    const struct entry *entry = &run->block->entries.items[run->next++];
    if (run->next < run->block->entries.len && entry[1].bytes)
        run->time_ns = entry[1].time_ns;
    else
        end_first_run(order);
    sink_first_run(order);
    return entry->bytes;
}

const struct perf_event_header *order_pop(struct order *order)
{
    return order->heap.len && order->heap.items->time_ns <= order->released_ns ? pop_first(order) : NULL;
}

const struct perf_event_header *order_pop_early(struct order *order)
{
    return order->heap.len ? pop_first(order) : NULL;
}
