/* Tunes or checks one case at a time on one device. It neither reads nor writes a cache. */
#pragma once
#include "device/device.h"
#include "spec/spec.h"

struct tune_options {
    const char *device; /* "cuda", "cuda:N" or "cpu" */
    uint64_t seed;
    bool chained;
    bool deterministic; /* only what repeats bit for bit is admitted */
    char *const *only;  /* see space_new */
    /* Called after each candidate. `share` of the case is done. May be NULL. */
    void (*progress)(void *listener, int candidates, double share);
    void *listener;
};

/* An op at one dtype and shape. */
struct tune_case {
    const struct spec *spec;
    enum dtype dtype;
    json_t *shape;
    bool whole;      /* the winner must admit every size of the shape's buckets */
    double budget_s; /* search for about this long; 0 to try every candidate */
    /* The stored winner, if it is still valid. It competes, and keeps its place unless beaten
     * beyond noise. */
    const struct variant *holder;
    json_t *holder_params;
    bool reference_holds; /* the stored winner is the reference */
    /* If set, sides are compared and no winner is chosen; see tune/sides.h. */
    const char *challenger;
};

struct tuner;

/* `options` must outlive the tuner. */
struct tuner *tuner_open(const struct tune_options *options, ako_error *err);
/* Takes NULL. */
void tuner_close(struct tuner *tuner);
typedef struct tuner tuner_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tuner_t, tuner_close)
const struct device_info *tuner_device(const struct tuner *tuner);
const char *tuner_compiler_version(const struct tuner *tuner);

/* The case's call on this device. */
bool tune_call(const struct device_info *device, const struct tune_case *tuned, struct call *call,
               ako_error *err);
/* Its key in a cache, which the caller owns. */
json_t *tune_key(const struct device_info *device, const struct tune_case *tuned,
                 const struct call *call, bool chained);

/* Compiles the stored winner if the store lacks its binary, as in a fresh checkout. False if that
 * does not give the bytes that were validated, so that the case must be tuned again. */
bool tuner_rebuild(struct tuner *tuner, const struct tune_case *tuned, const char *binary);
/* Starts compiling a case that will be tuned or checked later. Its spec must outlive the tuner. */
bool tuner_prepare(struct tuner *tuner, const struct tune_case *tuned, ako_error *err);
/* Returns an entry (cache/cache.h) without its id and origin's paths, or NULL with err set. After
 * AKO_NO_MEMORY other cases can go on. If the reference is a function, which is no candidate, the
 * entry has no "winner" when nothing passed. */
json_t *tune_case(struct tuner *tuner, const struct tune_case *tuned, ako_error *err);
/* Puts every candidate through the whole contract. The result is like an entry with no winner. */
json_t *check_case(struct tuner *tuner, const struct tune_case *tuned, ako_error *err);

/* Gets the lines that make `ako internal-device` screen one candidate and leave, and its plan. */
typedef bool tune_script_user(const char *script, const json_t *plan, void *data, ako_error *err);
/* Builds the first candidate that the options admit, and calls `use` while the device is held. */
bool tune_script(struct tuner *tuner, const struct tune_case *tuned, tune_script_user *use,
                 void *data, ako_error *err);
