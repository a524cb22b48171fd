/* Shapes near a campaign's own that no agent has seen. */
#pragma once
#include "spec/spec.h"

/* Returns more cases like `cases` (see campaign/charter.h), which the caller owns, each with a "role":
 *   "unseen"  one for each case, with other sizes of its dynamic axes. It counts in the score.
 *   "probe"   one for each dtype, with another size of a fixed axis. A variant may rule it out, but
 *             must not be wrong there. */
json_t *unseen_cases(const struct spec *spec, const json_t *cases, uint64_t seed);
