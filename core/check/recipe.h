/* Kinds of input, each chosen to expose some faults. */
#pragma once
#include "check/kernels/wire.h"
#include "check/reference.h"

struct recipe {
    const char *name;
    enum pattern pattern;
    float scale, offset;
    enum { SCALARS_DEFAULT, SCALARS_LOW, SCALARS_HIGH, SCALARS_RANDOM } scalars;
    struct {
        bool is_set;
        int scalar;
        double value;
    } pinned;               /* one scalar that has this value instead */
    bool weights_too;       /* else `constant` tensors are normal */
    bool typical;           /* as in real use: what is timed */
    const json_t *supplied; /* an entry of real inputs, which takes the place of what it gives */
    bool oracle_rounds; /* wherever a kernel may; its values then serve only to measure a lean */
    bool last_indices;
    enum extremes extremes;
    enum lengths lengths;
    /* A bit for each input that is all zeros, all large and alike, or has the opposite offset. */
    unsigned zeroed, raised, negated;
    int twins; /* if not 0, each input but the weights is the one before it, times this */
    int draw;  /* one recipe gives other values for each of these */
    /* From PATTERN_COVERING on: tensors of this one's shape are sparse along this dimension. */
    int tensor, dimension;
    bool by_rows; /* instead, along all dimensions but the last, taken as one */
    int64_t period, phase;
    bool towering; /* exp() of a term overflows, unless a maximum has seen it */
};

extern const struct recipe recipe_normal, recipe_uneven, recipe_spikes;
/* Half of all indices are the largest, so that the far end of what they index is surely read. */
extern const struct recipe recipe_last_indices;

bool tensor_is_real_input(const struct tensor *tensor);
bool tensors_have_same_shape(const struct signature *signature, const struct call *call, int a,
                             int b);
/* Whether an input of indices picks among this tensor's leading slices. */
bool recipe_is_gathered(const struct signature *signature, int tensor);

bool recipe_equal(const struct recipe *a, const struct recipe *b);
/* A milder draw of the same kind, for when this one is beyond the op's own range. */
void recipe_shrink(struct recipe *recipe);

/* Each result is an array of recipes that the caller unrefs. */
GArray *recipes_of_every_kind(const struct signature *signature, struct reductions reductions);
/* For lengths at their extremes, and for weighted sums whose weights are all alike. */
GArray *recipes_of_sequences(const struct signature *signature, struct reductions reductions);
/* Together these make each position of each reduced axis one of a few terms that are not zero, as
 * far as `max_elements` drawn in all allow. */
GArray *recipes_covering(const struct signature *signature, const struct call *call,
                         struct reductions reductions, int64_t max_elements);
/* The budget of a long sum hides small faults. These leave it few terms, or exact ones. */
GArray *recipes_of_sums(const struct signature *signature, const struct call *call,
                        struct reductions reductions);
/* A zero-mean kind, with a scale in [1, 2) that depends on the seed and the draw. */
struct recipe recipe_for_lean(struct recipe kind, uint64_t seed, int draw);

void recipe_set_scalars(const struct recipe *recipe, const struct signature *signature,
                        uint64_t seed, struct call *call);
/* How to fill an input of a dense call. */
bool recipe_draw(const struct recipe *recipe, const struct signature *signature,
                 const struct call *call, int tensor, uint64_t seed, struct draw *draw,
                 ako_error *err);

/* A well-mixed number that depends on both. */
uint64_t seed_mix(uint64_t seed, uint64_t salt);
