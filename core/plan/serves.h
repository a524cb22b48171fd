/* How far a decision was validated: an entry's "serves". */
#pragma once
#include "plan/call.h"

struct serves {
    int64_t max_span; /* of any tensor, in elements */
    struct {
        int64_t low, high;
    } axes[MAX_AXES];
};

/* An axis that `json` does not name is not limited here: the key fixes it. */
bool serves_parse(const json_t *json, const struct signature *signature, struct serves *serves,
                  ako_error *err);
bool serves_call(const struct serves *serves, const struct signature *signature,
                 const struct call *call);
