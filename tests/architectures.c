/* Compiles each shipped variant for each architecture and dtype that its `where` allows: the first
 * and the last candidate that some shape admits. CI runs it; it needs no GPU. */
#include "check/harness.h"
#include "check/reference.h"
#include "compile/compile.h"
#include "spec/spec.h"
#include <stdio.h>

enum { MAX_TRIED_CANDIDATES = 4096, MAX_SCALE_LOG2 = 6, SM_COUNT = 132 };
static const int ARCHITECTURES[] = {80, 86, 90, 100};

struct sweep {
    int sm;
    struct compiler *compiler;
    GHashTable *labels; /* by build */
    GHashTable *unseen; /* the paths of variants that nothing has admitted yet */
    GPtrArray *own;     /* variants that ako makes itself */
};

static void die(const ako_error *err)
{
    fprintf(stderr, "%s\n", err->message);
    exit(1);
}

/* Adds the call with each axis scaled in turn, where that is legal, and with odd addresses. */
static void add_neighbours(GArray *calls, const struct signature *signature, struct call call)
{
    for (int axis = 0; axis < signature->axis_count; axis++) {
        enum axis_kind kind = signature->axes[axis].kind;
        for (int shift = 0; shift <= 2 * MAX_SCALE_LOG2 && kind <= AXIS_FIXED; shift += 2) {
            struct call other = call;
            other.axes[axis] = (call.axes[axis] << shift) >> MAX_SCALE_LOG2;
            if (other.axes[axis] && call_resize(signature, &other, NULL))
                g_array_append_val(calls, other);
        }
    }
    for (int tensor = 0; tensor < signature->tensor_count; tensor++)
        call.tensors[tensor].align = MAX(dtype_info(signature->tensors[tensor].dtype)->bits / 8, 1);
    g_array_append_val(calls, call);
}

/* The spec's own shapes come first. */
static GArray *sample_calls(const struct spec *spec, const struct signature *signature, int sm)
{
    GArray *calls = g_array_new(false, false, sizeof(struct call));
    const char *name;
    json_t *set;
    json_object_foreach(spec->shape_sets, name, set)
    {
        for (size_t i = 0; i < json_array_size(set); i++) {
            struct call call;
            ako_error err;
            if (!call_from_json(signature, json_array_get(set, i), &call, &err))
                die(&err);
            call.sm = sm;
            call.sm_count = SM_COUNT;
            g_array_append_val(calls, call);
        }
    }
    for (guint i = 0, count = calls->len; i < count; i++)
        add_neighbours(calls, signature, g_array_index(calls, struct call, i));
    return calls;
}

static json_t *nth_params(const struct variant *variant, int64_t index)
{
    json_t *params = json_object(), *values;
    const char *name;
    json_object_foreach(variant->params, name, values)
    {
        int64_t count = (int64_t)json_array_size(values);
        json_object_set(params, name, json_array_get(values, index % count));
        index /= count;
    }
    return params;
}

static const struct call *first_admitted(const struct variant *variant, json_t *params,
                                         const struct signature *signature, const GArray *calls)
{
    json_auto_t *json = json_copy(variant->launch);
    json_object_set(json, "params", params);
    ako_error err;
    struct plan *plan = plan_parse(json, signature, &err);
    if (!plan)
        die(&err);
    const struct call *found = NULL;
    for (guint i = 0; !found && i < calls->len; i++)
        if (plan_admits(plan, &g_array_index(calls, struct call, i), NULL))
            found = &g_array_index(calls, struct call, i);
    plan_free(plan);
    return found;
}

static void submit_one(struct sweep *sweep, const struct variant *variant,
                       const struct signature *signature, const GArray *calls, bool from_end)
{
    int64_t count = variant_candidate_count(variant);
    for (int64_t i = 0; i < MIN(count, MAX_TRIED_CANDIDATES); i++) {
        json_auto_t *params = nth_params(variant, from_end ? count - 1 - i : i);
        const struct call *call = first_admitted(variant, params, signature, calls);
        if (!call)
            continue;
        g_autofree char *text = spec_shape_text(params);
        g_hash_table_insert(
            sweep->labels, compiler_submit(sweep->compiler, variant, params, signature, call),
            g_strdup_printf("%s %s %s", variant->path, dtype_info(signature->dtype)->name, text));
        g_hash_table_remove(sweep->unseen, variant->path);
        return;
    }
}

/* Takes `variant`. */
static void submit_own(struct sweep *sweep, struct variant *variant, enum reference_kind kind,
                       const struct signature *signature)
{
    json_auto_t *params = reference_params(kind);
    g_ptr_array_add(sweep->own, variant);
    g_hash_table_insert(sweep->labels,
                        compiler_submit(sweep->compiler, variant, params, signature, NULL),
                        g_strdup_printf("%s %s", variant->name, signature ? signature->op : ""));
}

static void submit_op(struct sweep *sweep, const struct spec *spec)
{
    for (enum reference_kind kind = REFERENCE_PLAIN; kind <= REFERENCE_ORACLE; kind++)
        submit_own(sweep, reference_variant(spec, spec->dtypes[0], kind, false), kind,
                   spec->signatures[spec->dtypes[0]]);
    for (int i = 0; i < spec->dtype_count; i++) {
        const struct signature *signature = spec->signatures[spec->dtypes[i]];
        g_autoptr(GArray) calls = sample_calls(spec, signature, sweep->sm);
        for (guint k = 0; k < spec->variants->len; k++) {
            submit_one(sweep, spec->variants->pdata[k], signature, calls, false);
            submit_one(sweep, spec->variants->pdata[k], signature, calls, true);
        }
    }
}

static int count_failures(const struct sweep *sweep)
{
    int failures = 0;
    GHashTableIter builds;
    void *build, *label;
    g_hash_table_iter_init(&builds, sweep->labels);
    while (g_hash_table_iter_next(&builds, &build, &label)) {
        enum build_outcome outcome;
        ako_error err;
        if (!build_wait(build, &outcome, &err))
            die(&err);
        if (outcome != BUILD_OK)
            printf("FAIL sm_%d %s\n%s\n", sweep->sm, (char *)label, build_log(build));
        failures += outcome != BUILD_OK;
    }
    return failures;
}

static int sweep_architecture(int sm, const GPtrArray *specs, GHashTable *unseen)
{
    ako_error err;
    g_autoptr(GHashTable) labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func((GDestroyNotify)variant_free);
    struct sweep sweep = {sm, compiler_open(&(struct device_info){.sm = sm}, &err), labels, unseen,
                          own};
    if (!sweep.compiler)
        die(&err);
    for (int part = 0; part < HARNESS_MAX_PARTS; part++)
        submit_own(&sweep, harness_variant(&(struct device_info){0}, part), REFERENCE_PLAIN, NULL);
    for (guint i = 0; i < specs->len; i++)
        submit_op(&sweep, specs->pdata[i]);
    int failures = count_failures(&sweep);
    printf("sm_%d: %u candidates, of which %d did not compile\n", sm, g_hash_table_size(labels),
           failures);
    compiler_close(sweep.compiler);
    return failures;
}

/* The arguments name ops; the default is all that ship. */
int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) shipped = spec_list_shipped();
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)spec_free);
    g_autoptr(GHashTable) unseen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < (argc > 1 ? argc - 1 : (int)shipped->len); i++) {
        ako_error err;
        struct spec *spec = spec_load(argc > 1 ? argv[i + 1] : shipped->pdata[i], NULL, &err);
        if (!spec)
            die(&err);
        g_ptr_array_add(specs, spec);
        for (guint k = 0; k < spec->variants->len; k++)
            g_hash_table_add(unseen, ((struct variant *)spec->variants->pdata[k])->path);
    }
    int failures = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++)
        failures += sweep_architecture(ARCHITECTURES[i], specs, unseen);
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(unseen, NULL);
    for (const char **path = paths; *path; path++, failures++)
        printf("FAIL %s: its 'where' admits none of the spec's shapes, or any near them\n", *path);
    return failures > 0 || specs->len == 0;
}
