/* The correctness contract, which docs/contract.md states. Each function adds to a candidate's
 * record. A bad candidate is a result: false means a fault (AKO_FAULT), a launch that the card
 * refuses (AKO_RULED_OUT), or that the case itself cannot be run. */
#pragma once
#include "check/rig.h"

/* The quick part, which comes before any timing. Sets "allclose". */
bool contract_screen(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err);
/* The rest. If the candidate passes, sets "deterministic" and "serves". */
bool contract_full(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err);
/* The end of the full contract on a GPU. `plan` has the candidate's skewed build. */
bool contract_skewed(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err);
