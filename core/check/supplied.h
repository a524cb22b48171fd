/* Real inputs (spec/real_inputs.h) as samples. */
#pragma once
#include "check/rig.h"

/* Takes what real_inputs_of_case gave, which may be NULL, and checks that each value is one that
 * the spec allows. */
bool supplied_open(struct rig *rig, const json_t *inputs, ako_error *err);
void supplied_close(struct rig *rig);
/* The inputs that are timed: real ones at the case's own sizes, or else normal ones. */
struct recipe supplied_timed_recipe(const struct rig *rig);
/* A trial for each entry that the plan admits. The caller unrefs the array. */
GArray *supplied_trials(const struct rig *rig, const struct plan *plan);
/* Writes over a drawn sample whatever its recipe's entry gives, if it has one. */
bool supplied_fill(const struct rig *rig, struct sample *sample, ako_error *err);
