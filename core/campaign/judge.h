/* Judges a bundle by a charter, with tune's own checks and timer, from private copies of both. */
#pragma once
#include "campaign/charter.h"
#include "campaign/score.h"

/* Where kernels run. */
struct venue {
    const char *device;
    char *const *launchers; /* as crew_start takes them */
    const char *scratch;    /* a folder for the copies, which a remote worker must see too */
    /* Gets a line for people: a case that is done, or a worker that was lost. May be NULL. */
    void (*notice)(const char *line);
};

struct hearing {
    const json_t *variant;
    const json_t *baseline; /* NULL for the charter's */
    const json_t *best;     /* NULL if that is the baseline */
    uint64_t seed;
    enum { HEARING_LISTED, HEARING_WITH_UNSEEN, HEARING_OPENING } scope;
};

/* Returns a judgement (campaign/score.h) that the caller owns. Whatever is wrong with the variant
 * voids it. NULL, with err set, means that nothing could be judged here. */
json_t *judge_bundle(const charter *frozen, const struct venue *venue,
                     const struct hearing *hearing, ako_error *err);
/* A seed that cannot be foreseen. */
uint64_t judge_fresh_seed(void);
