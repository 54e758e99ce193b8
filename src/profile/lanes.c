#include "profile/lanes.h"

/* An arrow whose ends cannot be on a screen together only fills a lane, unless it closes a loop that has samples. */
enum { LONGEST_ARROW = 48, LONGEST_LOOP = 256 };

struct arrow {
    uint32_t from, to, length;
};

static int shortest_first(const void *left, const void *right)
{
    const struct arrow *a = left, *b = right;
    return PRECIP_COMPARE(a->length, b->length) ?: PRECIP_COMPARE(a->from, b->from);
}

void lanes_draw(uint8_t cells[LISTING_LANES], unsigned lane, uint32_t from, uint32_t to, uint32_t at)
{
    uint32_t top = MIN(from, to), bottom = MAX(from, to);
    if (at < top || at > bottom)
        return;
    cells[lane] |= (at > top ? LANE_UP : 0) | (at < bottom ? LANE_DOWN : 0);
    if (at != top && at != bottom)
        return;
    cells[lane] |= LANE_INWARD;
    for (unsigned inner = 0; inner < lane; inner++)
        cells[inner] |= LANE_INWARD | LANE_OUTWARD;
}

/* `owners` holds, for each instruction and lane, one more than the target of the arrows that pass there. */
static bool claim_lane(uint32_t (*owners)[LISTING_LANES], unsigned lane, const struct arrow *arrow)
{
    uint32_t top = MIN(arrow->from, arrow->to);
    for (uint32_t at = top; at <= top + arrow->length; at++)
        if (owners[at][lane] && owners[at][lane] != arrow->to + 1)
            return false;
    for (uint32_t at = top; at <= top + arrow->length; at++)
        owners[at][lane] = arrow->to + 1;
    return true;
}

static void draw_arrow(struct listing *listing, unsigned lane, const struct arrow *arrow)
{
    struct listing_insn *insns = listing->insns.items;
    for (uint32_t at = MIN(arrow->from, arrow->to); at <= MAX(arrow->from, arrow->to); at++)
        lanes_draw(insns[at].lanes, lane, arrow->from, arrow->to, at);
    insns[arrow->from].lane = (int8_t)lane;
    insns[arrow->to].ends_arrow = true;
    listing->lanes_used = MAX(listing->lanes_used, lane + 1);
}

static bool deserves_lane(const struct listing *listing, const struct arrow *arrow)
{
    if (arrow->length <= LONGEST_ARROW)
        return true;
    const struct listing_insn *from = &listing->insns.items[arrow->from], *to = &listing->insns.items[arrow->to];
    return arrow->to < arrow->from && arrow->length <= LONGEST_LOOP && (from->blamed.samples || to->recorded.samples);
}

void lanes_assign(struct listing *listing)
{
    precip_autovec(struct arrow) arrows = {0};
    for (uint32_t from = 0; from < listing->insns.len; from++) {
        const struct listing_insn *insn = &listing->insns.items[from];
        if (insn->target == LISTING_NO_INSN || insn->flow == FLOW_CALL)
            continue;
        struct arrow arrow = {from, insn->target, MAX(from, insn->target) - MIN(from, insn->target)};
        if (deserves_lane(listing, &arrow))
            precip_vec_push(&arrows, arrow);
    }
    precip_vec_sort(&arrows, shortest_first);

    precip_autofree uint32_t(*owners)[LISTING_LANES] = precip_alloc(listing->insns.len, sizeof(*owners));
    precip_vec_each (arrow, &arrows) {
        unsigned lane = 0;
        while (lane < LISTING_LANES && !claim_lane(owners, lane, arrow))
            lane++;
        if (lane < LISTING_LANES)
            draw_arrow(listing, lane, arrow);
    }
}
