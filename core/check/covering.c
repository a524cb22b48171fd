/* Inputs in which a small fault of a reduction shows, such as one dropped term. */
#include "check/recipe.h"

enum {
    MAX_COVERING_DRAWS = 512,
    WEIGHTED_TERMS = 4,
    /* Few enough for a tight budget, and enough that some results lie close to a rounding. */
    BALANCED_TERMS = 256,
    LONG_SUM = 4 * BALANCED_TERMS,
    /* Zeros cost a running mean something too, so that they must not be too many. */
    MAX_BALANCED_PERIOD = 128,
    /* A variance below an ulp of the squared mean. */
    BLIPS = 32,
    BLIP_PERIOD = 128,
    BLIP_DRAWS = 3,
};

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
        if (!tensor_is_real_input(tensor))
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
        if (!tensor_is_real_input(tensor) ||
            tensors_have_same_shape(signature, call, i, recipe.tensor))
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
        reals += tensor_is_real_input(&signature->tensors[i]);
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

static bool is_reduced(const struct signature *signature, const struct expr *extent,
                       struct reductions reductions)
{
    for (int axis = 0; axis < signature->axis_count; axis++)
        if (reductions.axes >> axis & 1 && expr_uses_slot(extent, CALL_AXIS_SLOT(axis)))
            return true;
    return false;
}

static void add_sum(GArray *recipes, struct recipe kind, enum dtype dtype, int64_t terms)
{
    kind.period = MIN(terms / BALANCED_TERMS, MAX_BALANCED_PERIOD);
    g_array_append_vals(recipes, &kind, terms >= LONG_SUM);
    kind.name = "nearly constant";
    kind.pattern = PATTERN_BALANCED_ONES;
    kind.period = MAX(terms / BLIPS, MIN(terms / 4, BLIP_PERIOD));
    int64_t whole = dtype == DTYPE_BF16 ? 250 : 2040; /* below where the type skips integers */
    int64_t exact_offset = CLAMP((1 << 23) / terms, BLIP_DRAWS, whole);
    for (; kind.phase < BLIP_DRAWS; kind.phase++) {
        kind.offset = (float)(exact_offset - kind.phase);
        g_array_append_val(recipes, kind);
    }
}

/* A sum may run over the innermost reduced dimension alone, or over further ones too. */
static void add_sums(GArray *recipes, const struct signature *signature, const struct call *call,
                     struct reductions reductions, int tensor)
{
    struct recipe balanced = {"balanced", PATTERN_BALANCED, 1, .tensor = tensor};
    int64_t terms = 1, wanted = 16;
    for (int dimension = signature->tensors[tensor].rank - 1; dimension >= 0; dimension--) {
        if (!is_reduced(signature, signature->tensors[tensor].shape[dimension], reductions))
            continue;
        balanced.dimension = terms == 1 ? dimension : balanced.dimension;
        terms *= call->tensors[tensor].extents[dimension];
        if (terms >= wanted) {
            add_sum(recipes, balanced, signature->tensors[tensor].dtype, terms);
            wanted = 2 * terms;
        }
    }
}

GArray *recipes_of_sums(const struct signature *signature, const struct call *call,
                        struct reductions reductions)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    unsigned done = 0;
    for (int axis = 0; axis < signature->axis_count; axis++) {
        struct recipe chosen = {0};
        if (!(reductions.axes >> axis & 1) || !choose_covered(signature, call, axis, &chosen) ||
            done >> chosen.tensor & 1 || recipe_is_gathered(signature, chosen.tensor))
            continue;
        add_sums(recipes, signature, call, reductions, chosen.tensor);
        done |= 1U << chosen.tensor;
    }
    return recipes;
}
