/* A contest between sides instead of candidates. A variant named "SIDE.NAME" is on that side.
 *
 * The fastest few of each side are timed again, all interleaved, and marked as finalists. The
 * challenger's fastest finalist then passes the whole contract. The reference is a side of its
 * own, and is a finalist where the baseline has nothing that runs. */
#pragma once
#include "tune/contest.h"

#define SIDE_BASELINE "baseline"
enum { MAX_CHALLENGERS = 512 }; /* candidates at one shape */

/* Whether the variant with this name is on the side. */
bool sides_has(const char *side, const char *variant);

bool sides_check_size(const struct contest *contest);
bool sides_race(struct contest *contest);
/* Returns a result like check_case's, with an entry's "bytes" and "copy_gbps", or NULL with err set. */
json_t *sides_finish(struct contest *contest);
