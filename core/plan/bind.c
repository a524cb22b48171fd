/* Applies a plan to a call. This is on the path of every launch. */
#include "plan/map.h"
#include <inttypes.h>
#include <string.h>

static const struct plan_kind kinds[128] = {
    ['p'] = {8, INT64_MIN, INT64_MAX}, ['b'] = {1, 0, 1},
    ['c'] = {1, INT8_MIN, INT8_MAX},   ['C'] = {1, 0, UINT8_MAX},
    ['h'] = {2, INT16_MIN, INT16_MAX}, ['H'] = {2, 0, UINT16_MAX},
    ['i'] = {4, INT32_MIN, INT32_MAX}, ['I'] = {4, 0, UINT32_MAX},
    ['l'] = {8, INT64_MIN, INT64_MAX}, ['L'] = {8, 0, INT64_MAX},
};

const struct plan_kind *plan_integer_kind(char kind)
{
    return kinds[kind & 127].size ? &kinds[kind & 127] : NULL;
}

inline void launch_push(struct launch *launch, const void *value, size_t size)
{
    size_t align = size & -size & 63 ? size & -size : 64;
    size_t offset = launch->arg_count ? (launch->arg_end + align - 1) & -align : 0;
    launch->arg_offsets[launch->arg_count++] = (uint16_t)offset;
    launch->arg_end = offset + size;
    memcpy(launch->arg_bytes + offset, value, size);
}

static bool evaluate(const struct plan *plan, const struct expr *expr, const struct call *call,
                     ako_status status, int64_t *value, ako_error *err)
{
    if (expr_eval(expr, CALL_SLOTS(call), plan->params, value, err))
        return true;
    if (err)
        err->status = status;
    return false;
}

static bool arg_fits(const struct plan *plan, const struct plan_arg *arg, const struct call *call,
                     ako_error *err)
{
    const struct plan_kind *kind = plan_integer_kind(arg->kind);
    int64_t value;
    if (!kind || arg->kind == 'p')
        return true;
    if (arg->source == ARG_SCALAR)
        value = (int64_t)call->scalars[arg->index];
    else if (!evaluate(plan, arg->expr, call, AKO_RULED_OUT, &value, err))
        return false;
    if (value >= kind->low && value <= kind->high)
        return true;
    return fail(err, AKO_RULED_OUT,
                "'%s' is %" PRId64 ", but its parameter holds %" PRId64 " to %" PRId64,
                arg->expr ? expr_text(arg->expr) : plan->signature->scalars[arg->index].name, value,
                kind->low, kind->high);
}

bool plan_admits(const struct plan *plan, const struct call *call, ako_error *err)
{
    int64_t holds = 1;
    if (plan->where && !evaluate(plan, plan->where, call, AKO_RULED_OUT, &holds, err))
        return false;
    if (!holds)
        return fail(err, AKO_RULED_OUT, "needs %s", expr_text(plan->where));
    struct tensor_map map;
    for (int i = 0; i < plan->map_count; i++)
        if (!map_bind(plan, &plan->maps[i], call, &map, err))
            return false;
    for (int i = 0; i < plan->step_count; i++)
        for (int j = 0; j < plan->steps[i].arg_count; j++)
            if (!arg_fits(plan, &plan->steps[i].args[j], call, err))
                return false;
    return true;
}

bool plan_evaluate(const struct plan *plan, const struct expr *expr, const struct call *call,
                   const char *what, int64_t low, int64_t high, int64_t *value, ako_error *err)
{
    if (!evaluate(plan, expr, call, AKO_FAULT, value, err))
        return false;
    if (*value >= low && *value <= high)
        return true;
    return fail(err, AKO_FAULT, "%s is %" PRId64 " ('%s'); it must be from %" PRId64 " to %" PRId64,
                what, *value, expr_text(expr), low, high);
}

bool plan_scratch_bytes(const struct plan *plan, const struct call *call, int64_t *bytes,
                        ako_error *err)
{
    for (int i = 0; i < plan->scratch_count; i++)
        if (!plan_evaluate(plan, plan->scratch[i].bytes, call, plan->scratch[i].name, 0,
                           INT64_C(1) << 56, &bytes[i], err))
            return false;
    return true;
}

struct limits {
    const char *names[3];
    int64_t most[3];
};

static inline bool bind_dimensions(const struct plan *plan, struct expr *const exprs[3],
                                   const struct call *call, const struct limits *limits,
                                   unsigned sizes[3], ako_error *err)
{
    for (int i = 0; i < 3; i++) {
        int64_t size = 1;
        if (exprs[i] &&
            !plan_evaluate(plan, exprs[i], call, limits->names[i], 1, limits->most[i], &size, err))
            return false;
        sizes[i] = (unsigned)size;
    }
    return true;
}

static bool bind_geometry(const struct plan *plan, const struct plan_step *step,
                          const struct call *call, struct launch *launch, ako_error *err)
{
    static const struct limits grid = {{"grid.x", "grid.y", "grid.z"}, {INT32_MAX, 65535, 65535}},
                               block = {{"block.x", "block.y", "block.z"}, {1024, 1024, 64}},
                               cluster = {{"cluster.x", "cluster.y", "cluster.z"}, {16, 16, 16}};
    int64_t shared = 0;
    if (!bind_dimensions(plan, step->grid, call, &grid, launch->grid, err) ||
        !bind_dimensions(plan, step->block, call, &block, launch->block, err) ||
        !bind_dimensions(plan, step->cluster, call, &cluster, launch->cluster, err) ||
        (step->shared &&
         !plan_evaluate(plan, step->shared, call, "shared", 0, INT32_MAX, &shared, err)))
        return false;
    launch->shared_bytes = (unsigned)shared;
    unsigned threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > 1024)
        return fail(err, AKO_FAULT, "a block has %u threads; the limit is 1024", threads);
    for (int i = 0; i < 3 && step->cluster[i]; i++)
        if (launch->grid[i] % launch->cluster[i] != 0)
            return fail(err, AKO_FAULT, "%s is %u, which is not a multiple of %s, %u",
                        grid.names[i], launch->grid[i], cluster.names[i], launch->cluster[i]);
    return true;
}

static bool bind_map_arg(const struct plan *plan, const struct plan_arg *arg,
                         const struct call *call, const int64_t *scratch, struct launch *launch,
                         ako_error *err)
{
    struct tensor_map map;
    if (launch->map_count == MAX_MAPS)
        return fail(err, AKO_FAULT, "a kernel takes at most %d tensor maps", MAX_MAPS);
    if (!map_bind(plan, &plan->maps[arg->index], call, &map, err))
        return false;
    if (plan->maps[arg->index].scratch >= 0)
        map.address = scratch[plan->maps[arg->index].scratch];
    launch->map_args[launch->map_count++] = (uint8_t)launch->arg_count;
    launch_push(launch, &map, sizeof map);
    return true;
}

/* Any other argument takes an 8-byte cell; on a little-endian host a narrower one is the cell's start. */
static bool bind_arg(const struct plan *plan, const struct plan_arg *arg, const struct call *call,
                     const int64_t *scratch, struct launch *launch, ako_error *err)
{
    union {
        int64_t integer;
        float single;
        double wide;
    } cell = {0};
    if (arg->source == ARG_MAP)
        return bind_map_arg(plan, arg, call, scratch, launch, err);
    if (arg->source == ARG_TENSOR)
        cell.integer = call->tensors[arg->index].address;
    else if (arg->source == ARG_SCRATCH)
        cell.integer = scratch[arg->index];
    else if (arg->kind == 'f')
        cell.single = (float)call->scalars[arg->index];
    else if (arg->kind == 'd')
        cell.wide = (float)call->scalars[arg->index];
    else if (arg->source == ARG_SCALAR)
        cell.integer = (int64_t)call->scalars[arg->index];
    else if (!evaluate(plan, arg->expr, call, AKO_FAULT, &cell.integer, err))
        return false;
    launch_push(launch, &cell, sizeof cell);
    return true;
}

bool plan_bind(const struct plan *plan, int step, const struct call *call, const int64_t *scratch,
               bool chained, struct launch *launch, ako_error *err)
{
    const struct plan_step *declared = &plan->steps[step];
    launch->function = declared->function;
    launch->routine = declared->routine;
    launch->dtype = plan->signature->dtype;
    launch->chained = declared->chains && (chained || step > 0);
    launch->arg_count = launch->map_count = 0;
    for (int i = 0; i < declared->arg_count; i++)
        if (!bind_arg(plan, &declared->args[i], call, scratch, launch, err))
            return false;
    return bind_geometry(plan, declared, call, launch, err);
}
