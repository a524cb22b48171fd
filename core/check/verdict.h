/* Findings as a candidate's record, which cache/cache.h describes. */
#pragma once
#include "check/rig.h"
#include "spec/spec.h"

/* {"failure": {"input", "shape", "seed"}, "words": "on large inputs at rows=16,...", "cure",
 * "stray_cure": the same for an access outside a tensor}.
 * `circumstance` may be NULL. The caller owns the result. */
json_t *verdict_situation(const struct rig *rig, const struct trial *trial,
                          const char *circumstance);
/* Sets the verdict, and a reason made of `what` and the situation, which may be NULL. */
void verdict_set(json_t *record, const char *verdict, const char *what, const json_t *situation);
/* Adds to the reason for wrong values what the reference and the variant's text suggest. */
void verdict_advise(json_t *record, const struct spec *spec, const struct variant *variant);
bool verdict_is_ok(const json_t *record);

/* All outputs' tallies as one. */
struct tally findings_total(const struct rig *rig, const struct findings *findings);
/* Whether memory that is not an output's was written. */
bool findings_trespass(const struct findings *findings);
/* Rejects the candidate if the findings show a fault; else raises its largest errors to theirs. */
void verdict_judge(json_t *record, const struct rig *rig, const struct plan *plan,
                   const struct trial *trial, const char *circumstance,
                   const struct findings *findings);
