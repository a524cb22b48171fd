/* Reads plans. */
#include "plan/fields.h"
#include "plan/map.h"
#include <stdlib.h>
#include <string.h>

static const char integer_kinds[] = "bchilCHIL";

static const struct {
    const char *name, *kinds;
} routines[ROUTINE_COUNT] = {[ROUTINE_CUBLASLT_MATMUL] = {"cublaslt_matmul", "ppplllllllpl"}};

bool plan_routine(const char *name, enum routine *routine, ako_error *err)
{
    for (*routine = ROUTINE_KERNEL + 1; *routine < ROUTINE_COUNT; ++*routine)
        if (strcmp(name, routines[*routine].name) == 0)
            return true;
    return fail(err, AKO_BAD_INPUT, "unknown library routine '%.64s'; there is %s", name,
                routines[ROUTINE_CUBLASLT_MATMUL].name);
}

const char *plan_library(const json_t *json)
{
    const json_t *steps = json_object_get(json, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (field_text(json_array_get(steps, i), "library"))
            return field_text(json_array_get(steps, i), "library");
    return NULL;
}

static bool parse_expr(const struct plan *plan, const json_t *json, struct expr **expr,
                       ako_error *err)
{
    return signature_expr_json(plan->signature, json_object_get(plan->json, "params"), json, false,
                               expr, err);
}

static bool parse_optional(const struct plan *plan, const json_t *object, const char *key,
                           struct expr **expr, ako_error *err)
{
    const json_t *json = json_object_get(object, key);
    return !json || parse_expr(plan, json, expr, err) || fail_within(err, "%s: ", key);
}

static bool parse_dimensions(const struct plan *plan, const json_t *step, const char *key,
                             struct expr *dimensions[3], ako_error *err)
{
    const json_t *list;
    if (!json_is_array(json_object_get(step, key)))
        return parse_optional(plan, step, key, &dimensions[0], err);
    if (!field_list(step, key, 3, &list, err))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!parse_expr(plan, json_array_get(list, i), &dimensions[i], err))
            return fail_within(err, "%s: ", key);
    return true;
}

int plan_scratch_index(const struct plan *plan, const char *name)
{
    for (int i = 0; i < plan->scratch_count; i++)
        if (strcmp(plan->scratch[i].name, name) == 0)
            return i;
    return -1;
}

static int map_index(const struct plan *plan, const char *name)
{
    for (int i = 0; i < plan->map_count; i++)
        if (strcmp(plan->maps[i].name, name) == 0)
            return i;
    return -1;
}

static const char *kind_name(char kind)
{
    if (kind == 'm')
        return "a tensor map";
    if (kind == 'p')
        return "a pointer";
    if (kind == 'f' || kind == 'd')
        return "a floating-point number";
    return strchr(integer_kinds, kind) ? "an integer" : "of a type that ako cannot pass";
}

/* Fails with the nearest name of any sort if `text` is one misspelt word. */
static bool parse_expr_arg(const struct plan *plan, const json_t *json, const char *text,
                           struct plan_arg *arg, ako_error *err)
{
    if (parse_expr(plan, json, &arg->expr, err))
        return true;
    const struct signature *signature = plan->signature;
    struct nearest nearest = {.wanted = text};
    for (int i = 0; i < signature->tensor_count; i++)
        nearest_consider(&nearest, signature->tensors[i].name);
    for (int i = 0; i < signature->scalar_count; i++)
        nearest_consider(&nearest, signature->scalars[i].name);
    for (int i = 0; i < plan->scratch_count; i++)
        nearest_consider(&nearest, plan->scratch[i].name);
    signature_suggest(signature, json_object_get(plan->json, "params"), &nearest);
    if (nearest.hint[0] && nearest.distance <= 2 && !strpbrk(text, " ()+-*/%<>=&|^?:!~"))
        error_set(err, AKO_BAD_INPUT, "unknown name '%s'%s", text, nearest.hint);
    return false;
}

static bool parse_arg(const struct plan *plan, const json_t *json, struct plan_arg *arg,
                      ako_error *err)
{
    const char *text = json_is_string(json) ? json_string_value(json) : "", *fits = "p";
    if ((arg->index = signature_tensor(plan->signature, text)) >= 0) {
        arg->source = ARG_TENSOR;
    } else if ((arg->index = plan_scratch_index(plan, text)) >= 0) {
        arg->source = ARG_SCRATCH;
    } else if ((arg->index = map_index(plan, text)) >= 0) {
        arg->source = ARG_MAP;
        fits = "m";
    } else if ((arg->index = signature_scalar(plan->signature, text)) >= 0) {
        arg->source = ARG_SCALAR;
        fits = plan->signature->scalars[arg->index].dtype == DTYPE_FP32 ? "fd" : integer_kinds;
    } else {
        bool is_null = strcmp(text, "nullptr") == 0;
        arg->source = ARG_EXPR;
        fits = is_null ? "p" : integer_kinds;
        if (!parse_expr_arg(plan, is_null ? json_false() : json, text, arg, err))
            return false;
    }
    if (arg->kind && !strchr(fits, arg->kind))
        return fail(err, AKO_BAD_INPUT, "'%s' is %s, but the kernel's parameter is %s", text,
                    kind_name(fits[0]), kind_name(arg->kind));
    return true;
}

static bool parse_args(const struct plan *plan, const json_t *json, struct plan_step *step,
                       ako_error *err)
{
    const json_t *args;
    if (!field_list(json, "args", MAX_ARGS, &args, err))
        return false;
    size_t count = json_array_size(args);
    const char *kinds = step->routine ? routines[step->routine].kinds : field_text(json, "kinds");
    if (kinds && strlen(kinds) != count)
        return fail(err, AKO_BAD_INPUT, "'args' lists %zu, but the kernel has %zu parameters",
                    count, strlen(kinds));
    step->args = calloc(count + 1, sizeof *step->args);
    if (!step->args)
        return error_no_memory(err);
    step->arg_count = (int)count;
    for (size_t i = 0; i < count; i++) {
        if (kinds)
            step->args[i].kind = kinds[i];
        if (!parse_arg(plan, json_array_get(args, i), &step->args[i], err))
            return fail_within(err, "argument %zu: ", i + 1);
    }
    return true;
}

/* Whether a kernel waits is compiled into it, so no call can change that. */
static bool parse_chains(const struct plan *plan, const json_t *json, struct plan_step *step,
                         ako_error *err)
{
    struct expr *expr = NULL;
    step->chains = field_flag(json, "chains");
    if (!field_text(json, "chains"))
        return true;
    if (!parse_optional(plan, json, "chains", &expr, err))
        return false;
    bool uses_call = false;
    for (int slot = 0; slot < (int)(offsetof(struct call, scalars) / sizeof(int64_t)); slot++)
        uses_call |= expr_uses_slot(expr, slot);
    int64_t value = 0;
    bool parsed = uses_call ? fail(err, AKO_BAD_INPUT, "'chains' can depend on params alone")
                            : expr_eval(expr, NULL, plan->params, &value, err);
    step->chains = value != 0;
    expr_free(expr);
    return parsed;
}

static bool parse_step(const struct plan *plan, const json_t *json, struct plan_step *step,
                       ako_error *err)
{
    step->symbol = field_text(json, "symbol");
    const char *library = field_text(json, "library");
    return (!library || plan_routine(library, &step->routine, err)) &&
           parse_chains(plan, json, step, err) &&
           parse_dimensions(plan, json, "grid", step->grid, err) &&
           parse_dimensions(plan, json, "block", step->block, err) &&
           parse_dimensions(plan, json, "cluster", step->cluster, err) &&
           parse_optional(plan, json, "shared", &step->shared, err) &&
           parse_args(plan, json, step, err);
}

static bool parse_steps(struct plan *plan, ako_error *err)
{
    const json_t *steps;
    if (!field_list(plan->json, "steps", MAX_STEPS, &steps, err))
        return false;
    size_t count = json_array_size(steps);
    if (count == 0)
        return fail(err, AKO_BAD_INPUT, "a plan needs a step");
    plan->steps = calloc(count, sizeof *plan->steps);
    if (!plan->steps)
        return error_no_memory(err);
    plan->step_count = (int)count;
    for (size_t i = 0; i < count; i++)
        if (!parse_step(plan, json_array_get(steps, i), &plan->steps[i], err))
            return count > 1 && fail_within(err, "launch %zu: ", i + 1);
    return true;
}

static bool parse_scratch(struct plan *plan, ako_error *err)
{
    const json_t *list;
    if (!field_list(plan->json, "scratch", MAX_SCRATCH, &list, err))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        const char *name = field_text(json, "name");
        if (!name || plan_scratch_index(plan, name) >= 0 ||
            signature_slot(plan->signature, name) >= 0 ||
            signature_tensor(plan->signature, name) >= 0 ||
            signature_scalar(plan->signature, name) >= 0)
            return fail(err, AKO_BAD_INPUT, "scratch '%s' needs a name that nothing else has",
                        name ? name : "");
        struct plan_scratch *scratch = &plan->scratch[plan->scratch_count++];
        *scratch = (struct plan_scratch){.name = name, .zeroed = field_flag(json, "zeroed")};
        if (!parse_expr(plan, json_object_get(json, "bytes"), &scratch->bytes, err))
            return fail_within(err, "scratch '%s': ", name);
    }
    return true;
}

static bool parse_maps(struct plan *plan, ako_error *err)
{
    const json_t *list;
    if (!field_list(plan->json, "maps", MAX_MAPS, &list, err))
        return false;
    if (json_array_size(list) && !(plan->maps = calloc(json_array_size(list), sizeof *plan->maps)))
        return error_no_memory(err);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!map_parse(plan, json_array_get(list, i), &plan->maps[plan->map_count++], err))
            return fail_within(err, "tensor map %zu: ", i + 1);
    return true;
}

static bool parse_params(struct plan *plan, ako_error *err)
{
    json_t *params = json_object_get(plan->json, "params"), *value;
    if (json_object_size(params) > MAX_PARAMS)
        return fail(err, AKO_BAD_INPUT, "there are %zu params; the limit is %d",
                    json_object_size(params), MAX_PARAMS);
    int index = 0;
    const char *name;
    json_object_foreach(params, name, value) plan->params[index++] =
        json_integer_value(value) + json_is_true(value);
    return true;
}

struct plan *plan_parse(json_t *json, const struct signature *signature, ako_error *err)
{
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        error_no_memory(err);
        return NULL;
    }
    plan->json = json_incref(json);
    plan->signature = signature;
    plan->binary = field_text(json, "binary");
    if (parse_params(plan, err) && parse_optional(plan, json, "where", &plan->where, err) &&
        parse_scratch(plan, err) && parse_maps(plan, err) && parse_steps(plan, err))
        return plan;
    plan_free(plan);
    return NULL;
}

static void free_step(struct plan_step *step)
{
    for (int i = 0; i < 3; i++) {
        expr_free(step->grid[i]);
        expr_free(step->block[i]);
        expr_free(step->cluster[i]);
    }
    expr_free(step->shared);
    for (int i = 0; i < step->arg_count; i++)
        expr_free(step->args[i].expr);
    free(step->args);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    for (int i = 0; i < plan->step_count; i++)
        free_step(&plan->steps[i]);
    for (int i = 0; i < plan->scratch_count; i++)
        expr_free(plan->scratch[i].bytes);
    for (int i = 0; i < plan->map_count; i++)
        map_clear(&plan->maps[i]);
    expr_free(plan->where);
    free(plan->maps);
    free(plan->steps);
    json_decref(plan->json);
    free(plan);
}
