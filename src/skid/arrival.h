/* Lists the instructions that can have run just before a sampled one, with the clues that tell them apart. */
#pragma once

#include "skid/calls.h"
#include "skid/model.h"

typedef PRECIP_VEC(struct arrival *) arrival_list;

/** Whether only the instruction before leads to a site that has code. */
bool arrival_is_straight(struct skid *skid, struct skid_site *site);

/* A junction in two stages, the second of which takes most of the time and is shared among the cores. */
void arrival_start_junction(struct skid *skid, struct skid_site *site, arrival_list *unsifted);
void arrival_sift(struct skid *skid, const arrival_list *unsifted);

/** That of a site with code, made on first need. */
struct junction *arrival_junction(struct skid *skid, struct skid_site *site);
/** One with a call or a branch record, made on first need. */
struct arrival *arrival_of(struct skid *skid, const struct arrival_key *key);

/* These three give NULL where the code cannot be read. The last reads none. */
struct flow *arrival_flow_of(struct skid *skid, struct binary *binary);
struct step *arrival_step_at(struct skid *skid, struct code code);
struct step *arrival_known_step_at(struct skid *skid, struct code code);

/** The call that a return address follows, or NULL. */
struct step *arrival_call_before(struct skid *skid, struct code return_address);

/** The function that a chain of frame pointers says the caller of an entry is. May be NULL. */
struct routine *arrival_calling_routine(const struct arrival *arrival);
