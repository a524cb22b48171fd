/* The test rig for one case: its inputs, its oracle, and guarded memory for a candidate to run in. */
#pragma once
#include "check/harness.h"
#include "check/recipe.h"

enum { MAX_VIEWS = MAX_TENSORS + MAX_SCRATCH };

/* One draw of all inputs, and what the oracle makes of it. It serves every candidate and layout. */
struct sample {
    bool is_drawn;
    struct recipe recipe;
    struct call call; /* dense, with the inputs' addresses and the scalars */
    struct buffer inputs[MAX_TENSORS], oracle[MAX_SCRATCH];
    int64_t slices;
    int runs;                        /* behind the budgets that a function gave */
    int64_t used_bytes[MAX_TENSORS]; /* what the reference reads of a `partly_used` input */
    bool is_solved;                  /* the oracle's result is all there */
    /* How far apart each buffer's slices are kept, or 0 if each takes the place of the last. */
    int64_t pitches[MAX_SCRATCH];
};

struct rig {
    struct harness harness;
    const struct signature *signature;
    struct call call; /* the case's shape */
    struct plan *oracle;
    const struct plan *reference;
    /* In place of those two, a reference in PyTorch, and who runs it. */
    json_t *function;
    json_t *(*ask_function)(json_t *request, ako_error *err);
    json_t *supplied; /* the case's real inputs, or NULL */
    struct reductions reductions;
    uint64_t seed;
    /* Called with a description just before a candidate runs, and with NULLs once it has finished. */
    void (*announce)(const struct rig *rig, const struct plan *plan, json_t *situation);

    struct sample timed, other; /* the timed one stays while others come and go */
    struct buffer arenas[MAX_VIEWS], far_arena;
    struct buffer pool;  /* the timer's copies of all tensors */
    bool pool_is_filled; /* with the timed sample's inputs */
};

/* One run of a candidate. In `call`, a tensor's address is the exact alignment to give it. */
struct trial {
    struct call call;
    struct recipe recipe;
    int turn;  /* picks the end that touches unmapped memory, the poison and the thread order */
    bool late; /* behind a predecessor that signals early and writes late */
    bool hides_stores;    /* see struct device */
    unsigned far;         /* a bit for the one tensor, if any, whose gaps are too wide to poison */
    char cure[256];       /* what a failure here suggests, or "" */
    bool cures_alignment; /* so it is no help against an access outside a tensor */
};

/* Tensors first, in the signature's order, then scratch. An output in place has no elements. */
struct stage {
    struct call call;
    int64_t scratch[MAX_SCRATCH];
    struct view views[MAX_VIEWS];
    int view_count;
};

/* sample.c */

/* Returns the sample for these axes and this recipe, drawn now unless it is at hand. */
struct sample *sample_get(struct rig *rig, const struct call *call, const struct recipe *recipe,
                          ako_error *err);
/* Queues the comparison of a stage's outputs with the oracle, into the harness's findings. */
bool sample_compare(struct rig *rig, struct sample *sample, const struct stage *stage,
                    ako_error *err);

/* rig.c */

/* Forgets the samples, which a wrong kernel may have written over. */
void rig_distrust(struct rig *rig);
void rig_release_memory(struct rig *rig);
/* A view of each tensor of stage->call, which has its addresses, with no margins. */
void rig_view_tensors(const struct rig *rig, const struct sample *sample, int turn,
                      struct stage *stage);
/* Places the plan's scratch buffers, and adds their views. */
bool rig_place_scratch(struct rig *rig, const struct plan *plan, int turn, struct stage *stage,
                       ako_error *err);
/* Says what is about to run, for the report of a crash or a hang. */
void rig_announce(const struct rig *rig, const struct plan *plan, const struct trial *trial,
                  const char *circumstance);
/* Runs a trial that the plan admits. */
bool rig_run(struct rig *rig, const struct plan *plan, const struct trial *trial,
             struct findings *findings, ako_error *err);
