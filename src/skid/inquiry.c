#include "skid/inquiry.h"

void inquiry_take(struct inquiry *inquiry, struct share share, float weight)
{
    weight = MIN(weight, inquiry->left);
    if (weight <= 0 || inquiry->blame->count == MAX_BLAMED - 1)
        return;
    share.part = weight / inquiry->weight;
    share.by_pattern = true;
    inquiry->blame->shares[inquiry->blame->count++] = share;
    inquiry->left -= weight;
}

bool share_step_back(struct share *share, struct step *earlier)
{
    struct step *later = share->blamed;
    share->blamed = earlier;
    if (earlier->flow == FLOW_RETURN) {
        if (share->gained_call)
            return false;
        share->gained_call = !step_is_first(later) && later[-1].flow == FLOW_CALL ? later - 1 : NULL;
    } else if (earlier->flow == FLOW_CALL && share->gained_call) {
        share->gained_call = NULL;
    } else if (earlier->flow == FLOW_CALL) {
        if (share->dropped_call)
            return false;
        share->dropped_call = earlier;
    }
    return true;
}
