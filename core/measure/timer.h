/* Times candidates by replaying a graph of launches over rotating buffers; see docs/timing.md. */
#pragma once
#include "check/rig.h"

struct timer_request {
    int rounds;
    bool chained;
    bool is_judged; /* what the plans wrote meanwhile is checked */
    /* A candidate that is clearly slower than this gets no more rounds. 0 for no such limit. */
    double rival_us;
};

/* Replays the plans in turn, round after round, and sets "time_us", "noise" and "samples" in each
 * record. Fails like the contract's functions. */
bool timer_measure(struct rig *rig, const struct plan *const *plans, json_t *const *records,
                   int count, const struct timer_request *request, ako_error *err);

/* The bytes that one call must read and write. A `partly_used` input counts as far as the timed
 * sample uses it; other tensors sized by a capacity are left out. */
int64_t timer_traffic_bytes(const struct rig *rig);
