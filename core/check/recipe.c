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
    {.name = "sparse", .pattern = PATTERN_SPARSE, .scale = 1, .weights_too = true},
    {.name = "heavy-tailed", .pattern = PATTERN_HEAVY_TAILED, .scale = 1, .weights_too = true},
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

static const struct recipe maximum_kinds[] = {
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

enum { SPECIAL_PHASES = 5, MAX_COVERING_DRAWS = 512, WEIGHTED_TERMS = 4 };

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
           a->offset == b->offset && a->period == b->period;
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

GArray *recipes_of_every_kind(const struct signature *signature, struct reductions reductions)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    g_array_append_val(recipes, recipe_uneven);
    g_array_append_vals(recipes, kinds, G_N_ELEMENTS(kinds));
    bool scalars_vary = false, special = false, bounded = false;
    for (int i = 0; i < signature->scalar_count; i++)
        scalars_vary |= signature->scalars[i].low < signature->scalars[i].high;
    for (int i = 0; i < signature->tensor_count; i++) {
        special |= has_special(&signature->tensors[i].domain);
        bounded |= is_bounded_input(&signature->tensors[i]);
    }
    if (bounded)
        g_array_append_vals(recipes, bounded_kinds, G_N_ELEMENTS(bounded_kinds));
    if (reductions.has_max)
        g_array_append_vals(recipes, maximum_kinds, G_N_ELEMENTS(maximum_kinds));
    if (scalars_vary)
        g_array_append_vals(recipes, scalar_kinds, G_N_ELEMENTS(scalar_kinds));
    for (int phase = 0; special && phase < SPECIAL_PHASES; phase++) {
        struct recipe recipe = {"special", PATTERN_SPECIAL, 1, .weights_too = true, .phase = phase};
        g_array_append_val(recipes, recipe);
    }
    return recipes;
}

static bool is_real_input(const struct tensor *tensor)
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
        reals |= (unsigned)is_real_input(&signature->tensors[i]) << i;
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

/* So few terms that the loss of one moves the coarsest output by more than its budget. */
static int64_t terms_that_show(const struct signature *signature)
{
    int64_t terms = 512;
    for (int i = 0; i < signature->tensor_count; i++) {
        enum dtype dtype = signature->tensors[i].dtype;
        int64_t most = dtype_info(dtype)->bits <= 8 ? 4
                       : dtype == DTYPE_BF16        ? 32
                       : dtype == DTYPE_FP16        ? 128
                                                    : 512;
        terms = signature->tensors[i].is_output ? MIN(terms, most) : terms;
    }
    return terms;
}

/* The input that covers an axis in the fewest draws: the largest that can hold zeros. */
static bool choose_covered(const struct signature *signature, const struct call *call, int axis,
                           struct recipe *recipe)
{
    int64_t best = 0;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (!is_real_input(tensor))
            continue;
        int64_t merit = 2 * call_elements(signature, call, i) + !tensor->constant;
        for (int dimension = 0; dimension < tensor->rank; dimension++)
            if (merit > best && expr_uses_slot(tensor->shape[dimension], CALL_AXIS_SLOT(axis))) {
                best = merit;
                recipe->tensor = i;
                recipe->dimension = dimension;
            }
    }
    return best > 0;
}

static bool has_same_shape(const struct signature *signature, const struct call *call, int a, int b)
{
    int rank = signature->tensors[a].rank;
    return rank == signature->tensors[b].rank &&
           memcmp(call->tensors[a].extents, call->tensors[b].extents, rank * sizeof(int64_t)) == 0;
}

static bool is_gathered(const struct signature *signature, int axis)
{
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct domain *domain = &signature->tensors[i].domain;
        if (domain->kind == DOMAIN_BELOW && expr_uses_slot(domain->limit, CALL_AXIS_SLOT(axis)))
            return true;
    }
    return false;
}

bool recipe_is_gathered(const struct signature *signature, int tensor)
{
    for (int axis = 0; axis < signature->axis_count; axis++)
        if (expr_uses_slot(signature->tensors[tensor].shape[0], CALL_AXIS_SLOT(axis)) &&
            is_gathered(signature, axis))
            return true;
    return false;
}

static int64_t prime_up_to(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return prime_up_to(number - 1);
    return number;
}

/* Covers each row of a pool that a weighted sum reads through an index. The rest of the pool is zero
 * and the other inputs are large, so that the covered rows share all the weight, about evenly. */
static void add_weighted(GArray *recipes, const struct signature *signature,
                         const struct call *call, int axis, struct recipe recipe,
                         int64_t most_draws)
{
    recipe.name = "weighted covering";
    recipe.by_rows = true;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (!is_real_input(tensor) || has_same_shape(signature, call, i, recipe.tensor))
            continue;
        bool is_pool = false;
        for (int dimension = 0; dimension < tensor->rank; dimension++)
            is_pool |= expr_uses_slot(tensor->shape[dimension], CALL_AXIS_SLOT(axis));
        *(is_pool ? &recipe.zeroed : &recipe.raised) |= 1U << i;
    }
    int64_t columns =
        call->tensors[recipe.tensor].extents[signature->tensors[recipe.tensor].rank - 1];
    int64_t rows = call_elements(signature, call, recipe.tensor) / columns;
    /* A prime keeps the pattern out of step with the inner dimensions. */
    recipe.period = prime_up_to(CLAMP(rows / WEIGHTED_TERMS, columns, columns * most_draws));
    for (recipe.phase = 0; recipe.phase < recipe.period; recipe.phase += columns)
        g_array_append_val(recipes, recipe);
}

GArray *recipes_covering(const struct signature *signature, const struct call *call,
                         struct reductions reductions, int64_t max_elements)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    /* Only a term that stands alone shows in a maximum. */
    int64_t terms = reductions.has_max ? 1 : terms_that_show(signature);
    int reals = 0;
    for (int i = 0; i < signature->tensor_count; i++)
        reals += is_real_input(&signature->tensors[i]);
    /* With a second real input, products of towering terms would have loose budgets. */
    bool towering = reductions.has_max && reals == 1;
    for (int axis = 0; axis < signature->axis_count; axis++) {
        struct recipe recipe = {
            "covering",          PATTERN_COVERING,     1,
            .weights_too = true, .towering = towering, .lengths = LENGTHS_USUAL};
        if (!(reductions.axes >> axis & 1) || !choose_covered(signature, call, axis, &recipe))
            continue;
        int64_t elements = call_elements(signature, call, recipe.tensor);
        int64_t extent = call->tensors[recipe.tensor].extents[recipe.dimension];
        int64_t others = elements / extent, wanted = (extent - 1) / (terms * others) + 1;
        int64_t most_draws = CLAMP(max_elements / elements, 1, MAX_COVERING_DRAWS);
        recipe.period = MIN(extent, others * MIN(wanted, most_draws));
        for (; recipe.phase < recipe.period; recipe.phase += others)
            g_array_append_val(recipes, recipe);
        if (reductions.has_max && is_gathered(signature, axis))
            add_weighted(recipes, signature, call, axis, recipe, most_draws);
    }
    return recipes;
}

struct recipe recipe_for_lean(uint64_t seed, int draw)
{
    return (struct recipe){"zero-mean", .scale = 1 + (float)seed_share(seed, draw), .draw = draw};
}

static double random_scalar(const struct scalar *scalar, double share)
{
    double value = scalar->low > 0 ? scalar->low * pow(scalar->high / scalar->low, share)
                                   : scalar->low + (scalar->high - scalar->low) * share;
    return scalar->dtype == DTYPE_FP32 ? value : round(value);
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
    bool covering = recipe->pattern == PATTERN_COVERING;
    bool applies = covering ? has_same_shape(signature, call, tensor, recipe->tensor)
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
