#include "tune/agenda.h"
#include "cache/entry.h"
#include "cache/standing.h"
#include "plan/serves.h"
#include "spec/real_inputs.h"

/* What the CPU device cuts default shapes down to. */
enum { SMALL_ELEMENTS = 32768 };

static void item_free(void *data)
{
    struct agenda_item *item = data;
    json_decref(item->tuned.shape);
    json_decref(item->key);
    json_decref(item->stored);
    g_strfreev(item->variant_paths);
    g_strfreev(item->input_paths);
    g_free(item);
}

struct agenda *agenda_new(void)
{
    struct agenda *agenda = g_new(struct agenda, 1);
    *agenda = (struct agenda){g_ptr_array_new_with_free_func(item_free),
                              g_ptr_array_new_with_free_func((GDestroyNotify)spec_free),
                              g_ptr_array_new_with_free_func((GDestroyNotify)variant_free)};
    return agenda;
}

void agenda_free(struct agenda *agenda)
{
    g_ptr_array_unref(agenda->items);
    g_ptr_array_unref(agenda->variants);
    g_ptr_array_unref(agenda->specs);
    g_free(agenda);
}

static bool add_dtype(const struct spec *spec, const char *name, GArray *dtypes, ako_error *err)
{
    enum dtype dtype = DTYPE_FP32;
    if (!dtype_parse(name, &dtype, err))
        return false;
    g_array_append_val(dtypes, dtype);
    if (spec->signatures[dtype])
        return true;
    g_autoptr(GString) known = g_string_new("");
    for (int i = 0; i < spec->dtype_count; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", dtype_info(spec->dtypes[i])->name);
    return fail(err, AKO_BAD_INPUT, "%s has no dtype %s; it has %s", spec->op, name, known->str);
}

static bool list_dtypes(const struct spec *spec, char *const *lists, GArray *dtypes, ako_error *err)
{
    if (!lists)
        g_array_append_vals(dtypes, spec->dtypes, spec->dtype_count);
    for (; lists && *lists; lists++) {
        g_auto(GStrv) names = g_strsplit(*lists, ",", 0);
        for (char **name = names; *name; name++)
            if (!add_dtype(spec, g_strstrip(*name), dtypes, err))
                return false;
    }
    return dtypes->len > 0 || fail(err, AKO_BAD_INPUT, "--dtype names no dtype");
}

/* Lowers each dynamic axis to the first size from `cap` up that the op takes. Returns whether the
 * shape is then small. */
static bool cap_axes(const struct signature *signature, json_t *shape, json_int_t cap)
{
    struct call call;
    double dynamic_product = 1;
    for (int i = 0; i < signature->axis_count; i++) {
        const char *name = signature->axes[i].name;
        json_int_t given = json_integer_value(json_object_get(shape, name));
        if (signature->axes[i].kind != AXIS_DYNAMIC)
            continue;
        for (json_int_t size = cap; size <= given;
             size = size < cap + 4096 ? size + 1 : MAX(given, size + 1)) {
            json_object_set_new(shape, name, json_integer(size));
            if (call_from_json(signature, shape, &call, NULL))
                break;
        }
        dynamic_product *= (double)json_integer_value(json_object_get(shape, name));
    }
    bool is_small =
        dynamic_product <= SMALL_ELEMENTS && call_from_json(signature, shape, &call, NULL);
    for (int i = 0; is_small && i < signature->tensor_count; i++)
        is_small = call_elements(signature, &call, i) <= SMALL_ELEMENTS;
    return is_small;
}

/* The caps are odd, and just past a block, a tile or a warp. */
static void make_small(const struct signature *signature, json_t *shape)
{
    static const json_int_t caps[] = {4099, 1031, 263, 67, 19, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(caps) && !cap_axes(signature, shape, caps[i]); i++)
        continue;
}

static bool list_default_shapes(const struct spec *spec, bool emulated, json_t *shapes,
                                ako_error *err)
{
    if (emulated && json_object_get(spec->shape_sets, "cpu"))
        return spec_shape_set(spec, "cpu", shapes, err);
    if (!spec_shape_set(spec, "default", shapes, err))
        return false;
    for (size_t i = 0; emulated && i < json_array_size(shapes); i++) {
        json_t *shape = json_deep_copy(json_array_get(shapes, i));
        json_object_del(shape, "whole");
        make_small(spec_signature(spec), shape);
        json_array_set_new(shapes, i, shape);
    }
    return true;
}

static bool list_shapes(const struct spec *spec, const struct agenda_request *request,
                        bool emulated, json_t *shapes, ako_error *err)
{
    for (char *const *set = request->shape_sets; set && *set; set++)
        if (!spec_shape_set(spec, *set, shapes, err))
            return false;
    for (char *const *text = request->shapes; text && *text; text++)
        if (!spec_parse_shape(spec, *text, shapes, err))
            return false;
    return request->shape_sets || request->shapes ||
           list_default_shapes(spec, emulated, shapes, err);
}

static bool is_listed(const struct agenda *agenda, guint from, const struct tune_case *tuned)
{
    for (guint i = from; i < agenda->items->len; i++) {
        const struct tune_case *other = &((struct agenda_item *)agenda->items->pdata[i])->tuned;
        if (other->dtype == tuned->dtype && other->whole == tuned->whole &&
            json_equal(other->shape, tuned->shape))
            return true;
    }
    return false;
}

/* `first` is the index of the request's first item. */
static void add_items(struct agenda *agenda, guint first, const struct agenda_request *request,
                      const struct spec *spec, enum dtype dtype, const json_t *shapes)
{
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        struct agenda_item *item = g_new0(struct agenda_item, 1);
        json_t *shape = json_deep_copy(json_array_get(shapes, i));
        item->tuned =
            (struct tune_case){spec, dtype, shape, .whole = json_object_del(shape, "whole") == 0};
        item->chained = request->chained;
        item->variant_paths = g_strdupv((char **)request->variant_paths);
        item->input_paths = g_strdupv((char **)request->input_paths);
        if (is_listed(agenda, first, &item->tuned))
            item_free(item);
        else
            g_ptr_array_add(agenda->items, item);
    }
}

/* Returns the index of the first entry that --inputs gave. */
static size_t list_real_inputs(struct spec *spec, const struct agenda_request *request)
{
    if (request->only_inputs) {
        json_decref(spec->real_inputs);
        spec->real_inputs = json_deep_copy(request->only_inputs);
    }
    size_t own = json_array_size(spec->real_inputs);
    for (char *const *path = request->input_paths; path && *path; path++)
        real_inputs_add_file(spec, *path);
    return own;
}

/* Adds a case for each entry from `from` on that gives all of a shape. */
static bool add_real_cases(struct agenda *agenda, const struct agenda_request *request,
                           const struct spec *spec, size_t from, const GArray *dtypes,
                           ako_error *err)
{
    guint first = agenda->items->len;
    for (size_t i = from; i < json_array_size(spec->real_inputs); i++) {
        const json_t *entry = json_array_get(spec->real_inputs, i);
        json_auto_t *shapes = json_array();
        if (!real_inputs_shapes(spec, entry, shapes, err))
            return false;
        for (guint k = 0; k < dtypes->len; k++)
            if (real_inputs_fit_dtype(entry, g_array_index(dtypes, enum dtype, k)))
                add_items(agenda, first, request, spec, g_array_index(dtypes, enum dtype, k),
                          shapes);
    }
    return true;
}

static bool check_used(const struct agenda *agenda, guint first, const json_t *entry,
                       ako_error *err)
{
    struct call call;
    for (guint i = first; i < agenda->items->len; i++) {
        const struct tune_case *tuned = &((struct agenda_item *)agenda->items->pdata[i])->tuned;
        if (real_inputs_fit_case(entry, tuned->spec->signatures[tuned->dtype], tuned->shape, &call))
            return true;
    }
    g_autofree char *shape = spec_shape_text(entry_get(entry, "shape"));
    return fail(err, AKO_BAD_INPUT,
                "the real inputs '%s' (%s) fit no case of this run; give a --shape and a --dtype "
                "that their tensors have",
                entry_text(entry, "name"), shape);
}

/* The cases of real inputs go first, so that theirs are the sizes that are timed. */
bool agenda_add(struct agenda *agenda, const struct agenda_request *request, bool emulated,
                ako_error *err)
{
    struct spec *spec = spec_load(request->op, (const char *const *)request->variant_paths, err);
    if (!spec)
        return false;
    g_ptr_array_add(agenda->specs, spec);
    g_autoptr(GArray) dtypes = g_array_new(false, false, sizeof(enum dtype));
    json_auto_t *shapes = json_array();
    guint first = agenda->items->len;
    size_t own = list_real_inputs(spec, request);
    bool by_default =
        !request->shapes && !request->shape_sets &&
        (request->input_paths || !emulated || !json_object_get(spec->shape_sets, "cpu"));
    if (!list_dtypes(spec, request->dtypes, dtypes, err) || !real_inputs_open(spec, err) ||
        (by_default &&
         !add_real_cases(agenda, request, spec, request->input_paths ? own : 0, dtypes, err)))
        return false;
    bool are_enough = agenda->items->len > first &&
                      (request->input_paths || !json_object_get(spec->shape_sets, "default"));
    if (!are_enough && !list_shapes(spec, request, emulated, shapes, err))
        return false;
    for (guint i = 0; i < dtypes->len; i++)
        add_items(agenda, first, request, spec, g_array_index(dtypes, enum dtype, i), shapes);
    bool is_all = by_default && !request->dtypes && !request->input_paths;
    for (size_t i = is_all ? 0 : own; i < json_array_size(spec->real_inputs); i++)
        if (!check_used(agenda, first, json_array_get(spec->real_inputs, i), err))
            return false;
    return true;
}

static const struct variant *find_by_hash(const GPtrArray *variants, const char *hash)
{
    for (guint i = 0; i < variants->len; i++)
        if (g_str_equal(((const struct variant *)variants->pdata[i])->hash, hash))
            return variants->pdata[i];
    return NULL;
}

const struct variant *agenda_find_variant(struct agenda *agenda, const struct agenda_item *item,
                                          const char *hash, const char *path)
{
    const struct spec *spec = item->tuned.spec;
    const struct variant *holder = find_by_hash(spec->variants, hash);
    if (holder || (holder = find_by_hash(agenda->variants, hash)))
        return holder;
    struct variant *loaded = path ? variant_load(spec, path, NULL) : NULL;
    if (loaded)
        g_ptr_array_add(agenda->variants, loaded);
    g_autoptr(spec_t) own = item->variant_paths
                                ? spec_load(spec->is_shipped ? spec->op : spec->path, NULL, NULL)
                                : NULL;
    while (own && own->variants->len)
        g_ptr_array_add(agenda->variants, g_ptr_array_steal_index(own->variants, 0));
    return find_by_hash(agenda->variants, hash);
}

/* Whether the stored plan takes the call; `admitted` is false if its `where` is what stands in the way. */
static bool is_served(const struct agenda_item *item, const struct call *call, bool *admitted)
{
    const struct signature *signature = item->tuned.spec->signatures[item->tuned.dtype];
    struct plan *plan = plan_parse(entry_get(item->stored, "winner.plan"), signature, NULL);
    struct serves serves;
    *admitted = !plan || plan_admits(plan, call, NULL);
    bool served = plan && *admitted &&
                  serves_parse(entry_get(item->stored, "serves"), signature, &serves, NULL) &&
                  serves_call(&serves, signature, call);
    plan_free(plan);
    return served;
}

static bool has_seen_real_inputs(const struct agenda_item *item)
{
    json_auto_t *inputs =
        real_inputs_of_case(item->tuned.spec, item->tuned.dtype, item->tuned.shape);
    return !inputs || json_equal(entry_get(inputs, "digest"),
                                 entry_get(item->stored, "origin.real_inputs.digest"));
}

static void consult(struct agenda *agenda, struct agenda_item *item, const struct cache *cache,
                    const struct call *call, const char *driver, const char *compiler,
                    bool deterministic)
{
    item->stored = json_deep_copy(cache_find(cache, item->key));
    if (!item->stored)
        return;
    const char *winner = entry_text(item->stored, "winner.variant");
    g_autofree char *path = cache_variant_file(cache, item->stored, winner);
    item->tuned.reference_holds = g_str_equal(winner, "reference");
    item->tuned.holder =
        agenda_find_variant(agenda, item, entry_text(item->stored, "winner.source"), path);
    item->tuned.holder_params = entry_get(item->stored, "winner.params");
    if (!json_is_object(item->tuned.holder_params))
        item->tuned.holder = NULL;
    bool admitted = true, served = is_served(item, call, &admitted);
    item->tuned.whole |= !admitted;
    item->is_served =
        served && (!item->tuned.whole || json_is_true(entry_get(item->stored, "serves.whole"))) &&
        (!deterministic || json_is_true(entry_get(item->stored, "winner.deterministic")));
    item->is_current = item->is_served && has_seen_real_inputs(item) &&
                       cache_standing(cache, item->stored, item->tuned.spec, driver, compiler,
                                      NULL) == STANDING_CURRENT;
}

bool agenda_consult(struct agenda *agenda, const struct cache *cache,
                    const struct device_info *device, const char *compiler,
                    const struct tune_options *options, ako_error *err)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct call call;
    for (guint i = 0; i < agenda->items->len;) {
        struct agenda_item *item = agenda->items->pdata[i];
        if (!tune_call(device, &item->tuned, &call, err))
            return false;
        item->chained |= options->chained;
        item->key = tune_key(device, &item->tuned, &call, item->chained);
        g_autofree char *text = entry_key_text(item->key);
        struct agenda_item *first = g_hash_table_lookup(by_key, text);
        if (first) {
            first->tuned.whole = true;
            g_ptr_array_remove_index(agenda->items, i);
        } else {
            g_hash_table_insert(by_key, g_steal_pointer(&text), item);
            i++;
        }
    }
    for (guint i = 0; i < agenda->items->len; i++) {
        struct agenda_item *item = agenda->items->pdata[i];
        if (tune_call(device, &item->tuned, &call, NULL))
            consult(agenda, item, cache, &call, device->driver, compiler, options->deterministic);
    }
    return true;
}

static void append_path(json_t *paths, const struct cache *cache, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL),
                    *relative = cache_relative_path(cache, absolute);
    json_array_append_new(paths, json_string(relative));
}

void agenda_note_paths(const struct agenda_item *item, const struct cache *cache, json_t *result)
{
    const struct spec *spec = item->tuned.spec;
    const struct variant *holder = item->tuned.holder;
    json_t *origin = json_object_get(result, "origin");
    g_autofree char *source =
        spec->is_shipped ? g_strdup(spec->op) : cache_relative_path(cache, spec->path);
    json_object_set_new(origin, "spec", json_string(source));
    for (char **path = item->input_paths; path && *path && entry_get(origin, "real_inputs"); path++)
        append_path(entry_list(origin, "input_files"), cache, *path);
    json_auto_t *files = json_array();
    for (char **path = item->variant_paths; path && *path; path++)
        append_path(files, cache, *path);
    if (holder && !find_by_hash(spec->variants, holder->hash) &&
        g_str_equal(entry_text(result, "winner.source"), holder->hash))
        append_path(files, cache, holder->path);
    if (json_array_size(files))
        json_object_set(origin, "variant_files", files);
}

bool agenda_rejects_former_winner(const struct agenda_item *item, const json_t *candidate)
{
    const json_t *former = entry_get(item->stored, "winner");
    return entry_is_rejected(candidate) &&
           json_equal(entry_get(candidate, "variant"), entry_get(former, "variant")) &&
           json_equal(entry_get(candidate, "params"), entry_get(former, "params"));
}

const char *agenda_failure(const struct agenda_item *item, const json_t *entry)
{
    const json_t *candidates = entry_get(entry, "candidates");
    int passed = 0, rejected = 0;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        if (agenda_rejects_former_winner(item, candidate))
            return "the former winner is now rejected";
        bool is_holder = item->tuned.holder &&
                         !find_by_hash(item->tuned.spec->variants, item->tuned.holder->hash) &&
                         g_str_equal(entry_text(candidate, "variant"), item->tuned.holder->name) &&
                         !entry_is_rejected(candidate);
        if (is_holder || g_str_equal(entry_text(candidate, "variant"), "reference"))
            continue;
        rejected += entry_is_rejected(candidate);
        passed += g_str_equal(entry_text(candidate, "verdict"), "ok");
    }
    return rejected && !passed ? "every variant that was tried is rejected" : NULL;
}
