#include "check/layouts.h"

enum {
    SEARCH_STEPS = 1024, /* how far from a wanted size to look for one that is admitted */
    ALL_TENSORS = -1,
    EMULATED_POOL_ELEMENTS = 1 << 20,
};

struct trial trial_of_case(const struct rig *rig, const struct recipe *recipe, int turn)
{
    struct trial trial = {.call = rig->call, .recipe = *recipe, .turn = turn};
    for (int i = 0; i < rig->signature->tensor_count; i++)
        trial.call.tensors[i].address = trial.call.tensors[i].align;
    return trial;
}

struct survey {
    const struct rig *rig;
    const struct signature *signature;
    const struct plan *plan;
    GArray *trials;
};

static struct survey survey_start(const struct rig *rig, const struct plan *plan)
{
    return (struct survey){rig, rig->signature, plan,
                           g_array_new(false, false, sizeof(struct trial))};
}

static int64_t elements_in(const struct tensor *tensor, int64_t bytes)
{
    return bytes * 8 / dtype_info(tensor->dtype)->bits;
}

static int64_t least_align(const struct tensor *tensor)
{
    return MAX(dtype_info(tensor->dtype)->bits / 8, 1);
}

/* Gives outputs in place their input's layout, and each tensor its `align`; then asks the plan. */
static bool settle(const struct survey *survey, struct call *call)
{
    for (int i = 0; i < survey->signature->tensor_count; i++) {
        if (call->tensors[i].in_place) {
            call->tensors[i] = call->tensors[survey->signature->tensors[i].alias];
            call->tensors[i].in_place = 1;
        }
        call->tensors[i].align = call_align(survey->signature, call, i);
    }
    return plan_admits(survey->plan, call, NULL);
}

/* Adds the trial, unless the plan rules it out or it is there already. */
static void offer(struct survey *survey, struct trial *trial)
{
    if (!settle(survey, &trial->call))
        return;
    for (guint i = 0; i < survey->trials->len; i++) {
        const struct trial *other = &g_array_index(survey->trials, struct trial, i);
        if (other->turn % 2 == trial->turn % 2 && recipe_equal(&other->recipe, &trial->recipe) &&
            memcmp(&other->call, &trial->call, offsetof(struct call, scalars)) == 0)
            return;
    }
    trial->turn += 2 * (int)survey->trials->len;
    g_array_append_val(survey->trials, *trial);
}

/* Gives a tensor the least alignment from `align` up that the plan admits. */
static void lower_alignment(const struct survey *survey, struct call *call, int tensor,
                            int64_t align)
{
    for (; align < FULL_ALIGN_BYTES; align *= 2) {
        struct call lowered = *call;
        lowered.tensors[tensor].address = align;
        if (settle(survey, &lowered)) {
            *call = lowered;
            return;
        }
    }
}

static void offer_unaligned(struct survey *survey, int chosen)
{
    struct trial trial = trial_of_case(survey->rig, &recipe_uneven, 0);
    for (int i = 0; i < survey->signature->tensor_count; i++)
        if (chosen == ALL_TENSORS || chosen == i)
            lower_alignment(survey, &trial.call, i, least_align(&survey->signature->tensors[i]));
    const char *name = survey->signature->tensors[MAX(chosen, 0)].name;
    if (chosen != ALL_TENSORS && trial.call.tensors[chosen].address < 16)
        g_snprintf(trial.cure, sizeof trial.cure,
                   "if it needs alignment, add `%s.align >= 16` to `where`", name);
    trial.cures_alignment = true;
    offer(survey, &trial);
}

/* Ends each tensor on the very last mapped byte, as far as the plan admits the alignment. */
static void make_flush(const struct survey *survey, struct call *call)
{
    for (int i = 0; i < survey->signature->tensor_count; i++) {
        int64_t bits = dtype_info(survey->signature->tensors[i].dtype)->bits;
        int64_t bytes = call_span(survey->signature, call, i) * bits / 8;
        lower_alignment(survey, call, i, MAX(bytes & -bytes, 1));
    }
}

/* Widens one stride, and those outside it so that nothing overlaps. */
static void pad(struct call_tensor *tensor, int dimension, int64_t elements)
{
    tensor->strides[dimension] += elements;
    for (int outer = dimension - 1; outer >= 0; outer--)
        tensor->strides[outer] =
            MAX(tensor->strides[outer], tensor->strides[outer + 1] * tensor->extents[outer + 1]);
}

/* Pads by the least number of bytes from `bytes` up that the plan admits. */
static void pad_from(const struct survey *survey, struct call *call, int tensor, int dimension,
                     int64_t bytes)
{
    for (int64_t most = MAX(bytes, FULL_ALIGN_BYTES); bytes <= most; bytes *= 2) {
        struct call padded = *call;
        pad(&padded.tensors[tensor], dimension,
            elements_in(&survey->signature->tensors[tensor], bytes));
        if (settle(survey, &padded)) {
            *call = padded;
            return;
        }
    }
}

static bool takes_strides(const struct survey *survey, const struct call *call, int tensor)
{
    return survey->signature->tensors[tensor].strided &&
           survey->signature->tensors[tensor].rank > 1 && !call->tensors[tensor].in_place;
}

static void offer_padded(struct survey *survey, int tensor, int dimension, int64_t bytes)
{
    struct trial trial = trial_of_case(survey->rig, &recipe_uneven, 0);
    const char *name = survey->signature->tensors[tensor].name;
    int64_t dense = trial.call.tensors[tensor].strides[dimension];
    pad_from(survey, &trial.call, tensor, dimension, bytes);
    if (trial.call.tensors[tensor].strides[dimension] == dense)
        return;
    trial.cures_alignment = bytes < FULL_ALIGN_BYTES;
    if (trial.cures_alignment)
        g_snprintf(trial.cure, sizeof trial.cure,
                   "if it needs aligned strides, add `%s.align >= 16` to `where`", name);
    else
        g_snprintf(trial.cure, sizeof trial.cure,
                   "pass `%s.stride%d` in `args` and use it, or require its dense value in `where`",
                   name, dimension);
    offer(survey, &trial);
}

/* Another padding for each tensor and dimension, so that no stride can stand in for another. */
static void pad_all(const struct survey *survey, struct call *call)
{
    int64_t bytes = 0;
    for (int i = 0; i < survey->signature->tensor_count; i++)
        for (int dimension = 0;
             takes_strides(survey, call, i) && dimension < survey->signature->tensors[i].rank - 1;
             dimension++)
            pad_from(survey, call, i, dimension, bytes += FULL_ALIGN_BYTES);
}

/* Spreads a tensor's leading slices so far apart that offsets pass 2^bits. */
static void offer_far(struct survey *survey, int tensor, int bits)
{
    int64_t reach = (1LL << bits) + (1 << 16);
    struct trial trial = trial_of_case(survey->rig, &recipe_uneven, 0);
    struct call_tensor *far = &trial.call.tensors[tensor];
    int64_t unit = elements_in(&survey->signature->tensors[tensor], FULL_ALIGN_BYTES);
    if (far->extents[0] < 2 || far->strides[0] * (far->extents[0] - 1) >= reach)
        return;
    far->strides[0] = (reach / (far->extents[0] - 1) / unit + 1) * unit;
    trial.far = 1U << tensor;
    if (recipe_is_gathered(survey->signature, tensor))
        trial.recipe = recipe_last_indices;
    g_snprintf(trial.cure, sizeof trial.cure,
               "offsets here pass 2^31%s: compute them in 64 bits, or limit them in `where`",
               bits > 31 ? " and 2^32" : "");
    offer(survey, &trial);
}

/* Moves the outputs that may alias into their inputs, or out of them if the case has them there. */
static void offer_aliased(struct survey *survey, int chosen, bool padded)
{
    struct trial trial = trial_of_case(survey->rig, &recipe_uneven, 0);
    unsigned taken = 0;
    for (int i = 0; i < survey->signature->tensor_count; i++)
        if (trial.call.tensors[i].in_place)
            taken |= 1U << survey->signature->tensors[i].alias;
    for (int i = 0; i < survey->signature->tensor_count; i++) {
        const struct tensor *tensor = &survey->signature->tensors[i];
        int64_t *in_place = &trial.call.tensors[i].in_place;
        if (tensor->alias < 0 || tensor->updates || (chosen != ALL_TENSORS && chosen != i) ||
            (!*in_place && taken >> tensor->alias & 1))
            continue;
        taken |= 1U << tensor->alias;
        *in_place = !*in_place;
        g_snprintf(trial.cure, sizeof trial.cure,
                   "if it cannot work that way, add `%s%s.in_place` to `where`",
                   *in_place ? "!" : "", tensor->name);
    }
    if (padded)
        pad_all(survey, &trial.call);
    if (*trial.cure)
        offer(survey, &trial);
}

static void offer_strided(struct survey *survey, int tensor)
{
    if (!takes_strides(survey, &survey->rig->call, tensor))
        return;
    for (int dimension = 0; dimension < survey->signature->tensors[tensor].rank - 1; dimension++) {
        offer_padded(survey, tensor, dimension, FULL_ALIGN_BYTES);
        offer_padded(survey, tensor, dimension, least_align(&survey->signature->tensors[tensor]));
    }
    /* The nearer is for a kernel that rules out the farther, or a card with no room for it. */
    offer_far(survey, tensor, 32);
    offer_far(survey, tensor, 31);
}

GArray *layouts_of_case(const struct rig *rig, const struct plan *plan)
{
    struct survey survey = survey_start(rig, plan);
    struct trial plain = trial_of_case(rig, &recipe_uneven, 0), flush = plain, padded = plain;
    offer(&survey, &plain);
    for (int i = 0; i < rig->signature->tensor_count; i++) {
        offer_unaligned(&survey, i);
        offer_strided(&survey, i);
        offer_aliased(&survey, i, false);
    }
    offer_unaligned(&survey, ALL_TENSORS);
    make_flush(&survey, &flush.call);
    offer(&survey, &flush);
    /* Only full lengths reach a tensor's last element. */
    flush.recipe = recipe_normal;
    offer(&survey, &flush);
    pad_all(&survey, &padded.call);
    offer(&survey, &padded);
    offer_aliased(&survey, ALL_TENSORS, false);
    offer_aliased(&survey, ALL_TENSORS, true);
    return survey.trials;
}

GArray *layouts_aliased(const struct rig *rig, const struct plan *plan)
{
    struct survey survey = survey_start(rig, plan);
    offer_aliased(&survey, ALL_TENSORS, false);
    return survey.trials;
}

void layouts_range(const struct signature *signature, const struct call *call, int axis,
                   int64_t *low, int64_t *high)
{
    enum axis_kind kind = signature->axes[axis].kind;
    int64_t size = call->axes[axis];
    *high = kind == AXIS_DYNAMIC    ? call_bucket(size)
            : kind == AXIS_CAPACITY ? signature->axes[axis].max
                                    : size;
    *low = kind == AXIS_DYNAMIC ? *high / 2 + 1 : kind == AXIS_CAPACITY ? 1 : size;
}

/* Moves an axis to the admitted size nearest to `wanted`, looking towards its present one. */
static void move_axis(const struct survey *survey, struct call *call, int axis, int64_t wanted)
{
    int64_t present = call->axes[axis], step = wanted < present ? 1 : -1;
    for (int i = 0; i < SEARCH_STEPS && wanted != present; i++, wanted += step) {
        struct call moved = *call;
        moved.axes[axis] = wanted;
        if (call_resize(survey->signature, &moved, NULL) && settle(survey, &moved)) {
            *call = moved;
            return;
        }
    }
}

/* From SPOT_ODD on, odd multiples of 1, 2, 4 and so on to 256: each leaves another tail to a kernel
 * that works in vectors or tiles. */
enum spot { SPOT_LOW, SPOT_HIGH, SPOT_BELOW_HIGH, SPOT_ODD, SPOT_COUNT = SPOT_ODD + 9 };

/* A capacity's maximum, as far as `requires` allows and the CPU device can draw in a moment. */
static int64_t largest_capacity(const struct rig *rig, int axis, int64_t high)
{
    int64_t low = rig->call.axes[axis];
    while (low < high) {
        struct call call = rig->call;
        call.axes[axis] = high - (high - low) / 2;
        bool fits = call_resize(rig->signature, &call, NULL);
        for (int i = 0; rig->harness.device->info.emulated && i < rig->signature->tensor_count; i++)
            fits &= call_elements(rig->signature, &call, i) <=
                    MAX(EMULATED_POOL_ELEMENTS, call_elements(rig->signature, &rig->call, i));
        low = fits ? call.axes[axis] : low;
        high = fits ? high : call.axes[axis] - 1;
    }
    return low;
}

static int64_t size_at(const struct rig *rig, int axis, enum spot spot)
{
    int64_t low = 0, high = 0;
    layouts_range(rig->signature, &rig->call, axis, &low, &high);
    if (rig->signature->axes[axis].kind == AXIS_CAPACITY)
        high = largest_capacity(rig, axis, high);
    int64_t any = low + (int64_t)(seed_mix(rig->seed, axis * SPOT_COUNT + spot) % (high - low + 1));
    int64_t unit = 1 << MAX((int)spot - SPOT_ODD, 0);
    int64_t sizes[] = {low, high, high - 1, ((any - 1) / unit | 1) * unit};
    return CLAMP(sizes[MIN(spot, SPOT_ODD)], low, high);
}

/* Puts one axis at `spot` and the other dynamic ones at `others`. */
static void offer_size(struct survey *survey, int chosen, enum spot spot, enum spot others)
{
    const struct rig *rig = survey->rig;
    struct trial trial = trial_of_case(rig, &recipe_uneven, 0);
    for (int axis = 0; axis < rig->signature->axis_count; axis++)
        if (axis != chosen && rig->signature->axes[axis].kind == AXIS_DYNAMIC)
            move_axis(survey, &trial.call, axis, size_at(rig, axis, others));
    move_axis(survey, &trial.call, chosen, size_at(rig, chosen, spot));
    if (memcmp(trial.call.axes, rig->call.axes, rig->signature->axis_count * sizeof(int64_t)) == 0)
        return;
    /* Flush ends show a stray read, but cost the alignment that a fast path may look for. */
    struct trial flush = trial;
    make_flush(survey, &flush.call);
    if (spot <= SPOT_BELOW_HIGH) {
        offer(survey, &flush);
        trial.recipe = recipe_spikes;
        trial.turn = 1;
    }
    offer(survey, &trial);
}

GArray *layouts_of_other_sizes(const struct rig *rig, const struct plan *plan)
{
    struct survey survey = survey_start(rig, plan);
    for (int axis = 0; axis < rig->signature->axis_count; axis++) {
        enum axis_kind kind = rig->signature->axes[axis].kind;
        if (kind != AXIS_DYNAMIC && kind != AXIS_CAPACITY)
            continue;
        for (enum spot spot = 0; kind == AXIS_DYNAMIC && spot < SPOT_COUNT; spot++)
            offer_size(&survey, axis, spot, spot);
        offer_size(&survey, axis, SPOT_HIGH, SPOT_LOW);
        offer_size(&survey, axis, SPOT_LOW, SPOT_HIGH);
    }
    return survey.trials;
}

static bool admits_sizes(const struct plan *plan, struct call *call, int axis, int64_t low,
                         int64_t high)
{
    for (int64_t size = low; size <= high; size++) {
        struct call moved = *call;
        moved.axes[axis] = size;
        if (call_resize(plan->signature, &moved, NULL) && !plan_admits(plan, &moved, NULL))
            return false;
    }
    return true;
}

/* Sizes near both ends show a bound or a divisor in `where`. */
bool layouts_admit_whole_range(const struct plan *plan, const struct call *call)
{
    const struct signature *signature = plan->signature;
    struct call corners[] = {*call, *call};
    for (int axis = 0; axis < signature->axis_count; axis++)
        if (signature->axes[axis].kind == AXIS_DYNAMIC)
            layouts_range(signature, call, axis, &corners[0].axes[axis], &corners[1].axes[axis]);
    for (int axis = 0; axis < signature->axis_count; axis++) {
        int64_t low = corners[0].axes[axis], high = corners[1].axes[axis];
        for (int corner = 0; corner < 2; corner++)
            if (!admits_sizes(plan, &corners[corner], axis, low,
                              MIN(high, low + SEARCH_STEPS / 4)) ||
                !admits_sizes(plan, &corners[corner], axis, MAX(low, high - SEARCH_STEPS / 4),
                              high))
                return false;
    }
    return true;
}
