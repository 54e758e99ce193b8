/* A loop that waits for two fields of one struct in turn: in two cache lines, or with TOGETHER in one. */
#include "chase.h"

struct session {
    long peer;
#ifndef TOGETHER
    char user[120];
#endif
    long route;
    char state;
    int spare;
};

int main(__attribute__((unused)) int argc, char **argv)
{
    struct session *sessions = calloc(COUNT, sizeof(*sessions));
    LINK(sessions[i].peer, sessions[i].route = next);
    long at = 0;
    for (long steps = steps_from(argv); steps--;)
        at = sessions[sessions[at].peer].route;
    sink = at;
    free(sessions);
    return 0;
}
