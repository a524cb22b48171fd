/* The other layouts and sizes at which a candidate is tried. */
#pragma once
#include "check/rig.h"

/* A trial of the case's own shape. */
struct trial trial_of_case(const struct rig *rig, const struct recipe *recipe, int turn);

/* Each returns an array, which the caller unrefs, of trials that the plan admits. */

/* The case's sizes at each tensor's least alignment, with padded and vast strides, and in place. */
GArray *layouts_of_case(const struct rig *rig, const struct plan *plan);
/* Just the one, if any, with all outputs moved into their inputs, or out of them. */
GArray *layouts_aliased(const struct rig *rig, const struct plan *plan);
/* Both ends of each dynamic axis's bucket, sizes of every remainder between them, and each capacity's maximum. */
GArray *layouts_of_other_sizes(const struct rig *rig, const struct plan *plan);

/* The sizes of an axis that a decision timed at `call` is meant to serve. */
void layouts_range(const struct signature *signature, const struct call *call, int axis,
                   int64_t *low, int64_t *high);
/* Whether the plan admits every size in those ranges that the op's `requires` does. */
bool layouts_admit_whole_range(const struct plan *plan, const struct call *call);
