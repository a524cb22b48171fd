/* From contests between sides (tune/sides.h) to a judgement:
 *
 *   {"passed", "model": of the device, "seed",
 *    "trap", "reason": if it is void: the kind of failure, and all about it,
 *    "score": the baseline's times over the variant's, as a geometric mean, "noise": relative,
 *    "unseen": {"score", "noise"}, the same at unseen shapes alone,
 *    "gain": {"score", "noise", "unseen"}, the same over the best so far,
 *    "cases": [{"dtype", "shape", "role", "winner", "gbps",
 *               "variant", "baseline", "best": each {"time_us", "noise"}}]}
 */
#pragma once
#include "plan/call.h"
#include <glib.h>

#define SIDE_VARIANT "variant"
#define SIDE_BEST "best"

json_t *score_start(void);
/* The first failure stands. */
void score_void(json_t *judgement, const char *trap, const char *reason);
bool score_passed(const json_t *judgement);

/* The bytes that no right kernel can avoid moving. */
int64_t score_least_bytes(const struct signature *signature, const struct call *call);
/* Adds one case, {"dtype", "shape", "role"}, with its contest's result. The role "opening" is for a
 * baseline's own test, in which it may leave shapes to the reference. */
void score_add(json_t *judgement, const json_t *one, const json_t *result, int64_t least_bytes);
void score_finish(json_t *judgement);

/* Whether a judgement's figures, or its "gain", show a speed-up beyond noise: in all, and at the
 * unseen shapes alone. */
bool score_is_gain(const json_t *figures);
/* "1.42x ± 0.3%", or "-". The caller g_frees it, as the next. */
char *score_words(const json_t *figures);
/* A table of the cases, whose times are headed with these names. */
char *score_table(const json_t *judgement, const char *baseline, const char *variant);
