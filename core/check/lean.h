/* Whether errors, each within its budget, lean one way over many draws. */
#pragma once
#include "check/rig.h"

struct leans {
    int draws;
    struct lean {
        int draws[2];     /* that lean, by sign */
        double sum;       /* of each draw's mean, as a share of the budget */
    } of[MAX_TENSORS][2]; /* outward and upward */
};

void leans_add(struct leans *leans, const struct findings *findings);
/* Whether some lean can still show in seven of every eight, once there are `draws` in all. */
bool leans_may_hold(const struct leans *leans, int draws);
/* Describes a lean that holds in `leans`, and in most draws of `again`, or returns NULL. */
char *leans_describe(const struct leans *leans, const struct leans *again,
                     const struct signature *signature);
