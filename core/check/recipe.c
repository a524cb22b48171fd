#include "check/recipe.h"
#include <inttypes.h>
#include <math.h>

const struct recipe recipe_normal = {
    .name = "normal", .scale = 1, .typical = true, .lengths = LENGTHS_USUAL};
const struct recipe recipe_uneven = {.name = "uneven", .pattern = PATTERN_UNEVEN, .scale = 1};
const struct recipe recipe_spikes = {.name = "spiked", .pattern = PATTERN_SPIKES, .scale = 1};
const struct recipe recipe_last_indices = {
    .name = "far-index", .scale = 1, .last_indices = true, .lengths = LENGTHS_USUAL};

static const struct recipe kinds[] = {
    {.name = "small", .scale = 0.03F},
    {.name = "tiny", .scale = 1e-3F},
    {.name = "minute", .scale = 1e-8F},
    {.name = "wide", .scale = 12},
    {.name = "large", .scale = 300},
    {.name = "huge", .scale = 1e8F},
    {.name = "slightly offset", .scale = 1, .offset = 3},
    {.name = "offset", .scale = 1, .offset = 100},
    {.name = "far offset", .scale = 1, .offset = 1000},
    {.name = "negative", .scale = 1, .offset = -20},
    {.name = "far negative", .scale = 1, .offset = -1000},
    {.name = "hugely negative", .scale = 40, .offset = -40000},
    {.name = "zero"},
    {.name = "constant", .offset = 1.3F},
    {.name = "nearly constant", .pattern = PATTERN_BLIPS, .scale = 1, .offset = 200},
    {.name = "nearly constant", .pattern = PATTERN_BLIPS, .scale = 1, .offset = 251, .draw = 1},
    {.name = "sparse", .pattern = PATTERN_SPARSE, .scale = 1, .weights_too = true},
    {.name = "heavy-tailed", .pattern = PATTERN_HEAVY_TAILED, .scale = 1, .weights_too = true},
    {.name = "scattered", .pattern = PATTERN_SCATTERED, .scale = 1, .weights_too = true},
    {.name = "negatively spiked", .pattern = PATTERN_SPIKES, .scale = -1},
    {.name = "rising", .pattern = PATTERN_RAMP, .scale = 1},
    {.name = "falling", .pattern = PATTERN_RAMP, .scale = 1, .phase = 1},
    {.name = "large-weight", .scale = 60, .weights_too = true},
    {.name = "small-weight", .scale = 0.01F, .weights_too = true},
    {.name = "all-positive", .scale = 1, .offset = 4, .weights_too = true},
};

/* A scalar such as a stabiliser matters only beside small values. */
static const struct recipe scalar_kinds[] = {
    {.name = "low-scalar", .scale = 1, .scalars = SCALARS_LOW},
    {.name = "tiny, low-scalar", .scale = 2e-4F, .scalars = SCALARS_LOW},
    {.name = "high-scalar", .scale = 1, .scalars = SCALARS_HIGH},
    {.name = "small, high-scalar", .scale = 0.02F, .scalars = SCALARS_HIGH},
    {.name = "random-scalar", .pattern = PATTERN_UNEVEN, .scale = 0.05F, .scalars = SCALARS_RANDOM},
    {.name = "random-scalar", .scale = 1, .scalars = SCALARS_RANDOM, .draw = 1},
    {.name = "random-scalar", .scale = 12, .scalars = SCALARS_RANDOM, .draw = 2},
};

static const struct recipe bounded_kinds[] = {
    {.name = "all-least", .scale = 1, .extremes = EXTREMES_LEAST},
    {.name = "all-greatest", .scale = 1, .extremes = EXTREMES_GREATEST},
    {.name = "near-zero", .scale = 1, .extremes = EXTREMES_NEAR_ZERO},
    {.name = "run-length", .scale = 1, .extremes = EXTREMES_RUNS},
    {.name = "run-length", .scale = 1, .extremes = EXTREMES_RUNS, .phase = 1},
};

static const struct recipe ignored_kind = {
    .name = "all-ignored", .scale = 1, .extremes = EXTREMES_ALSO};

/* Independent draws are all but orthogonal. */
static const struct recipe twin_kinds[] = {
    {.name = "identical", .scale = 1, .twins = 1},
    {.name = "mirrored", .scale = 1, .twins = -1},
};

static const struct recipe maximum_kinds[] = {
    /* Below where a maximum is often started, yet x * log2(e) - top * log2(e) stays finite. */
    {.name = "abysmal", .scale = 1e7F, .offset = -1.2e9F},
    {.name = "towering", .pattern = PATTERN_SPIKES, .scale = 1, .towering = true, .phase = 1},
    {.name = "towering", .pattern = PATTERN_SPIKES, .scale = 1, .towering = true, .phase = 2},
};

static const struct recipe length_kinds[] = {
    {.name = "full-length", .scale = 1, .lengths = LENGTHS_USUAL},
    {.name = "short", .scale = 1, .lengths = LENGTHS_SHORT},
    {.name = "lopsided", .scale = 1, .lengths = LENGTHS_LOPSIDED},
    {.name = "padded", .scale = 1, .lengths = LENGTHS_PADDED},
    {.name = "empty", .lengths = LENGTHS_EMPTY},
};

enum { SPECIAL_PHASES = 5, FEW_INTEGERS = 16 };

uint64_t seed_mix(uint64_t seed, uint64_t salt)
{
    uint64_t bits = (seed ^ seed >> 29) * 0xd6e8feb86659fd93 + salt;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

static double seed_share(uint64_t seed, uint64_t salt)
{
    return (double)(seed_mix(seed, salt) >> 11) * 0x1p-53;
}

static uint64_t recipe_seed(const struct recipe *recipe, uint64_t seed)
{
    seed = seed_mix(seed_mix(seed, g_str_hash(recipe->name)), recipe->draw);
    return seed_mix(seed_mix(seed, recipe->phase), recipe->tensor * MAX_RANK + recipe->dimension);
}

bool recipe_equal(const struct recipe *a, const struct recipe *b)
{
    return recipe_seed(a, 0) == recipe_seed(b, 0) && a->scale == b->scale &&
           a->offset == b->offset && a->period == b->period && a->oracle_rounds == b->oracle_rounds;
}

void recipe_shrink(struct recipe *recipe)
{
    recipe->scale = copysignf(sqrtf(fabsf(recipe->scale)), recipe->scale);
    recipe->offset /= 4;
    recipe->draw += 1000;
}

static bool has_special(const struct domain *domain)
{
    return domain->minus_infinity || domain->plus_infinity || domain->not_a_number;
}

static bool is_bounded_input(const struct tensor *tensor)
{
    return !tensor->is_output && !domain_gives_lengths(&tensor->domain) &&
           !tensor->domain.distinct &&
           (tensor->domain.kind != DOMAIN_ANY || dtype_info(tensor->dtype)->is_integer);
}

static bool is_activation(const struct tensor *tensor)
{
    return tensor_is_real_input(tensor) && !tensor->constant;
}

static void add_pinned(GArray *recipes, int scalar, double value)
{
    struct recipe recipe = {"pinned-scalar", .scale = 1, .scalars = SCALARS_RANDOM,
                            .pinned = {true, scalar, value}, .draw = (int)recipes->len};
    g_array_append_val(recipes, recipe);
}

/* Kernels take short cuts where a scalar is 0 or 1 or at an end, and switch on a small integer. */
static void add_landmarks(GArray *recipes, const struct signature *signature, int index,
                          bool others_vary)
{
    const struct scalar *scalar = &signature->scalars[index];
    if (scalar->low == scalar->high)
        return;
    if (others_vary) {
        add_pinned(recipes, index, scalar->low);
        add_pinned(recipes, index, scalar->high);
    }
    bool few = scalar->dtype != DTYPE_FP32 && scalar->high - scalar->low <= FEW_INTEGERS;
    for (int i = 1; i <= (few ? FEW_INTEGERS : 3); i++) {
        double value = few ? scalar->low + i : i - 2;
        if (value > scalar->low && value < scalar->high)
            add_pinned(recipes, index, value);
    }
}

GArray *recipes_of_every_kind(const struct signature *signature, struct reductions reductions)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    g_array_append_val(recipes, recipe_uneven);
    g_array_append_vals(recipes, kinds, G_N_ELEMENTS(kinds));
    int varying = 0, activations = 0;
    bool special = false, bounded = false, ignores = false;
    for (int i = 0; i < signature->scalar_count; i++)
        varying += signature->scalars[i].low < signature->scalars[i].high;
    for (int i = 0; i < signature->tensor_count; i++) {
        special |= has_special(&signature->tensors[i].domain);
        bounded |= is_bounded_input(&signature->tensors[i]);
        ignores |= signature->tensors[i].domain.has_also;
        activations += is_activation(&signature->tensors[i]);
    }
    g_array_append_vals(recipes, &ignored_kind, ignores);
    if (activations > 1)
        g_array_append_vals(recipes, twin_kinds, G_N_ELEMENTS(twin_kinds));
    if (bounded)
        g_array_append_vals(recipes, bounded_kinds, G_N_ELEMENTS(bounded_kinds));
    if (reductions.has_max)
        g_array_append_vals(recipes, maximum_kinds, G_N_ELEMENTS(maximum_kinds));
    if (varying)
        g_array_append_vals(recipes, scalar_kinds, G_N_ELEMENTS(scalar_kinds));
    for (int i = 0; i < signature->scalar_count; i++)
        add_landmarks(recipes, signature, i, varying > 1);
    for (int phase = 0; special && phase < SPECIAL_PHASES; phase++) {
        struct recipe recipe = {"special", PATTERN_SPECIAL, 1, .weights_too = true, .phase = phase};
        g_array_append_val(recipes, recipe);
    }
    return recipes;
}

bool tensor_is_real_input(const struct tensor *tensor)
{
    return !tensor->is_output && !dtype_info(tensor->dtype)->is_integer;
}

/* With an input zero, weights that it steers are exactly alike. Every term then has the same share,
 * and nothing but the sum itself can explain an error. With it opposed, all scores are far below 0. */
GArray *recipes_of_sequences(const struct signature *signature, struct reductions reductions)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    bool has_lengths = false;
    unsigned reals = 0;
    for (int i = 0; i < signature->tensor_count; i++) {
        has_lengths |= domain_gives_lengths(&signature->tensors[i].domain);
        reals |= (unsigned)tensor_is_real_input(&signature->tensors[i]) << i;
    }
    if (has_lengths)
        g_array_append_vals(recipes, length_kinds, G_N_ELEMENTS(length_kinds));
    for (int i = 0; reductions.has_max && i < signature->tensor_count; i++) {
        /* This input and those before it, since several may steer together. */
        struct recipe recipe = {"level", .scale = 1, .tensor = i,
                                .zeroed = reals & ((2U << i) - 1)};
        if (!(reals >> i & 1) || recipe.zeroed == reals)
            continue;
        struct recipe opposed = {"opposed", .scale = 1, .offset = 24, .tensor = i,
                                 .negated = recipe.zeroed};
        g_array_append_val(recipes, opposed);
        g_array_append_val(recipes, recipe);
        struct recipe sparse = {"level, sparse", PATTERN_SPARSE, 1, .tensor = i,
                                .zeroed = recipe.zeroed};
        g_array_append_val(recipes, sparse);
        recipe.name = "level, lopsided";
        recipe.lengths = LENGTHS_LOPSIDED;
        g_array_append_vals(recipes, &recipe, has_lengths);
    }
    return recipes;
}

bool tensors_have_same_shape(const struct signature *signature, const struct call *call, int a,
                             int b)
{
    int rank = signature->tensors[a].rank;
    return rank == signature->tensors[b].rank &&
           memcmp(call->tensors[a].extents, call->tensors[b].extents, rank * sizeof(int64_t)) == 0;
}

struct recipe recipe_for_lean(struct recipe kind, uint64_t seed, int draw)
{
    kind.scale = 1 + (float)seed_share(seed, draw);
    kind.draw = draw;
    return kind;
}

static double random_scalar(const struct scalar *scalar, double share)
{
    double value = scalar->low > 0 ? scalar->low * pow(scalar->high / scalar->low, share)
                                   : scalar->low + (scalar->high - scalar->low) * share;
    return scalar->dtype == DTYPE_FP32 ? value : round(value);
}

/* A random integer could be a landmark itself, so the others go to the end that is unlike it. */
static void pin_scalar(const struct recipe *recipe, const struct signature *signature,
                       struct call *call)
{
    bool is_high = recipe->pinned.value == signature->scalars[recipe->pinned.scalar].high;
    for (int i = 0; i < signature->scalar_count; i++)
        if (signature->scalars[i].dtype != DTYPE_FP32)
            call->scalars[i] = is_high ? signature->scalars[i].low : signature->scalars[i].high;
    call->scalars[recipe->pinned.scalar] = recipe->pinned.value;
}

void recipe_set_scalars(const struct recipe *recipe, const struct signature *signature,
                        uint64_t seed, struct call *call)
{
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        double choices[] = {
            [SCALARS_DEFAULT] =
                scalar->has_default ? scalar->default_value : random_scalar(scalar, 0.5),
            [SCALARS_LOW] = scalar->low,
            [SCALARS_HIGH] = scalar->high,
            [SCALARS_RANDOM] = random_scalar(scalar, seed_share(recipe_seed(recipe, seed), ~i)),
        };
        call->scalars[i] = choices[recipe->scalars];
    }
    if (recipe->pinned.is_set)
        pin_scalar(recipe, signature, call);
}

static bool set_bounds(const struct tensor *tensor, const struct call *call, struct draw *draw,
                       ako_error *err)
{
    static const int bounds[] = {[DOMAIN_ANY] = BOUNDS_NONE,
                                 [DOMAIN_RANGE] = BOUNDS_RANGE,
                                 [DOMAIN_BELOW] = BOUNDS_BELOW,
                                 [DOMAIN_LENGTHS] = BOUNDS_LENGTHS,
                                 [DOMAIN_OFFSETS] = BOUNDS_OFFSETS};
    const struct domain *domain = &tensor->domain;
    draw->bounds = bounds[domain->kind];
    draw->low = domain->low;
    draw->high = domain->high;
    draw->distinct = domain->distinct;
    draw->has_also = domain->has_also;
    draw->also = domain->also;
    draw->may_end_short = domain->may_end_short;
    if (domain->minus_infinity)
        draw->specials[draw->special_count++] = -INFINITY;
    if (domain->plus_infinity)
        draw->specials[draw->special_count++] = INFINITY;
    if (domain->not_a_number)
        draw->specials[draw->special_count++] = NAN;
    int64_t limit = 0;
    if (domain->limit && !expr_eval(domain->limit, CALL_SLOTS(call), NULL, &limit, err))
        return false;
    draw->limit = limit;
    int64_t needed = domain->kind != DOMAIN_BELOW ? 0 : domain->distinct ? draw->count : 1;
    if (limit < needed)
        return fail(err, AKO_BAD_INPUT,
                    "'%s' needs %" PRId64 " values below %s, which is %" PRId64
                    "; rule such shapes out with 'requires'",
                    tensor->name, needed, expr_text(domain->limit), limit);
    return true;
}

bool recipe_draw(const struct recipe *recipe, const struct signature *signature,
                 const struct call *call, int tensor, uint64_t seed, struct draw *draw,
                 ako_error *err)
{
    const struct tensor *declared = &signature->tensors[tensor];
    const struct call_tensor *given = &call->tensors[tensor];
    bool covering = recipe->pattern >= PATTERN_COVERING;
    bool applies = covering ? tensors_have_same_shape(signature, call, tensor, recipe->tensor)
                            : recipe->weights_too || !declared->constant;
    *draw = (struct draw){
        .address = given->address,
        .count = call_elements(signature, call, tensor),
        .row_length = declared->rank ? given->extents[declared->rank - 1] : 1,
        .seed = seed_mix(recipe_seed(recipe, seed), tensor),
        .dtype = declared->dtype,
        .pattern = applies ? recipe->pattern : PATTERN_NORMAL,
        .scale = applies ? recipe->scale : 1,
        .offset = applies ? recipe->offset : 0,
        .last_indices = recipe->last_indices,
        .extremes = recipe->extremes,
        .lengths = recipe->lengths,
        .usual_length = recipe->typical ? call->lengths[tensor].typical : 0,
        .spread = recipe->typical ? (float)call->lengths[tensor].spread / 100 : 0,
        .inner = given->strides[recipe->dimension],
        .extent = given->extents[recipe->dimension],
        .period = recipe->period,
        .phase = recipe->phase,
        .towering = recipe->towering,
    };
    if (recipe->by_rows) {
        draw->inner = draw->row_length;
        draw->extent = draw->count / MAX(draw->row_length, 1);
    }
    if (recipe->twins && is_activation(declared)) {
        draw->seed = recipe_seed(recipe, seed);
        for (int i = 0; i < tensor; i++)
            draw->scale *= is_activation(&signature->tensors[i]) ? (float)recipe->twins : 1;
    }
    if (recipe->negated >> tensor & 1)
        draw->offset = -draw->offset;
    /* Indices stay put while the covered positions move, or some would never be reached. */
    if (covering && declared->domain.limit)
        draw->seed = seed_mix(seed, tensor);
    if ((recipe->zeroed | recipe->raised) >> tensor & 1) {
        draw->scale = recipe->raised >> tensor & 1 ? 0.05F : 0;
        draw->offset = recipe->raised >> tensor & 1 ? 24 : 0;
    }
    return set_bounds(declared, call, draw, err);
}
