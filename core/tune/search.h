/* The order in which a space's admitted candidates are tried. None comes twice. */
#pragma once
#include "tune/space.h"

enum {
    MAX_WHOLE_SPACE = 2000000, /* combinations of params that can be listed */
    MAX_WHOLE_ADMITTED = 20000,
};

struct search;

/* A guided search samples at random, and then mostly near the fastest so far. The other kind goes
 * through all in order, and refuses a space past the limits above. */
struct search *search_new(const struct space *space, bool guided, uint64_t seed, ako_error *err);
void search_free(struct search *search);

/* Marks a candidate as tried. Returns false if it was already, or is not admitted. */
bool search_take(struct search *search, struct pick pick);
/* Returns false when none is left, or when none turns up before `deadline_us` on the monotonic clock. */
bool search_next(struct search *search, int64_t deadline_us, struct pick *pick);
void search_report(struct search *search, struct pick pick, double time_us);
bool search_is_exhausted(const struct search *search);
