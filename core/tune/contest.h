/* A case in progress: its candidates, and how one is built and run. For core/tune alone. */
#pragma once
#include "check/harness.h"
#include "compile/compile.h"
#include "tune/link.h"
#include "tune/search.h"
#include "tune/tune.h"

struct tuner {
    const struct tune_options *options;
    struct link *link;
    struct compiler *compiler;
    struct build *harness[HARNESS_MAX_PARTS];
    GHashTable *own_variants; /* the harness, references and oracles, made once each */
    json_t *casualties;       /* records of candidates that crashed or hung, by their identity */
    json_t *last_winners;     /* {"source", "params"} by meaning: the first to try next time */
    double copy_gbps;
};

struct candidate {
    const struct variant *variant;
    json_t *record; /* as in an entry */
    struct build *build, *skewed;
    json_t *plan;
    struct pick pick; /* its family is -1 outside the space */
};

struct contest {
    struct tuner *tuner;
    const struct tune_case *tuned;
    const struct signature *signature;
    struct call call;
    int64_t traffic_bytes; /* of one call, as the worker counted them */
    struct space *space;
    struct search *search;
    GPtrArray *candidates; /* the reference first, unless that is a function */
    struct candidate *reference, *holder;
    struct candidate *own; /* the best without a library, if the winner calls one */
    bool bars_libraries;
    struct build *oracle;
    bool was_cut_short; /* the budget ended with candidates still queued */
    ako_error *err;
};

/* Queues the builds that every case needs. Whether or not it succeeds, contest_clear undoes it. */
bool contest_start(struct contest *contest, struct tuner *tuner, const struct tune_case *tuned,
                   ako_error *err);
void contest_clear(struct contest *contest);
typedef struct contest contest_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(contest_t, contest_clear)

/* Adds the search's next candidate and queues its build. Returns false if there is none. */
bool contest_enter_next(struct contest *contest, int64_t deadline_us);
/* Queues the second build that the full contract needs on a GPU, so that it is ready in time. */
void contest_prepare_full(struct contest *contest, struct candidate *candidate);
/* Takes the device for this case. */
bool contest_take_device(struct contest *contest);
/* Waits for a candidate's build, and gives it a plan, or else a verdict. */
bool contest_build(struct contest *contest, struct candidate *candidate);

struct stages {
    bool screen, full; /* for the first candidate */
    bool skewed;       /* the end of `full`, which runs the skewed build */
    int rounds;
    bool is_heat; /* a first timing, whose output is not judged: a final follows for any winner */
    double rival_us;
};
/* Runs built candidates and updates their records. If one crashes, the others are left as they were. */
bool contest_run(struct contest *contest, struct candidate *const *candidates, int count,
                 struct stages stages);
/* Times candidates side by side. They become finalists only if all finish, since one that fails may
 * leave the others with their earlier times. */
bool contest_run_final(struct contest *contest, const GPtrArray *finalists, int rounds,
                       bool *all_finished);

bool candidate_is_ok(const struct candidate *candidate);
/* 0 unless it is ok and was timed. */
double candidate_time_us(const struct candidate *candidate);
/* Whether its time is from a final. */
bool candidate_is_finalist(const struct candidate *candidate);
/* For g_ptr_array_sort: the fastest first, and those without a time last. */
int candidate_compare_times(const void *a, const void *b);

/* The case's key, shape, candidates and origin, with `winner` (may be NULL) first. */
json_t *contest_result(const struct contest *contest, const struct candidate *winner);
