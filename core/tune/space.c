#include "tune/space.h"

static char *value_text(const json_t *value)
{
    return json_is_string(value)
               ? g_strdup(json_string_value(value))
               : g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static bool narrow_param(struct family *family, char *setting, ako_error *err)
{
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    const json_t *choices =
        parts[0] && parts[1] ? json_object_get(family->params, g_strstrip(parts[0])) : NULL;
    for (size_t i = 0; i < json_array_size(choices); i++) {
        g_autofree char *text = value_text(json_array_get(choices, i));
        if (g_str_equal(text, g_strstrip(parts[1])))
            return json_object_set_new(family->params, parts[0],
                                       json_pack("[O]", json_array_get(choices, i))) == 0;
    }
    char *all = json_dumps(family->variant->params, 0);
    error_set(err, AKO_BAD_INPUT, "--only: '%s' is not among the params of %s, which are %s",
              setting, family->variant->name, all);
    free(all);
    return false;
}

/* `settings` is "PARAM=value,...", or NULL. */
static bool add_family(struct space *space, const struct signature *signature,
                       const struct variant *variant, const char *settings, ako_error *err)
{
    struct family *family = &space->families[space->count++];
    *family = (struct family){.variant = variant, .params = json_copy(variant->params), .size = 1};
    g_auto(GStrv) each = g_strsplit(settings ? settings : "", ",", 0);
    for (char **setting = each; *setting; setting++)
        if (!narrow_param(family, *setting, err))
            return false;
    for (void *at = json_object_iter(family->params); at;
         at = json_object_iter_next(family->params, at)) {
        family->choices[family->param_count++] = json_object_iter_value(at);
        family->size *= (int64_t)json_array_size(json_object_iter_value(at));
    }
    const char *where = json_string_value(json_object_get(variant->launch, "where"));
    family->where = signature_expr(signature, family->params, where ? where : "1", err);
    return family->where != NULL;
}

static bool add_named(struct space *space, const struct spec *spec,
                      const struct signature *signature, const char *choice, ako_error *err)
{
    g_auto(GStrv) parts = g_strsplit(choice, ":", 2);
    g_autoptr(GString) names = g_string_new("reference");
    for (guint i = 0; i < spec->variants->len; i++) {
        const struct variant *variant = spec->variants->pdata[i];
        if (g_strcmp0(variant->name, parts[0]) == 0)
            return add_family(space, signature, variant, parts[1], err);
        g_string_append_printf(names, ", %s", variant->name);
    }
    return g_strcmp0(parts[0], "reference") == 0 ||
           fail(err, AKO_BAD_INPUT, "--only: no variant is named '%s'; there are %s", choice,
                names->str);
}

struct space *space_new(const struct spec *spec, const struct signature *signature,
                        const struct call *call, char *const *only, ako_error *err)
{
    guint count = only ? g_strv_length((char **)only) : spec->variants->len;
    struct space *space = g_new0(struct space, 1);
    space->call = call;
    space->families = g_new0(struct family, count);
    for (guint i = 0; space && i < count; i++)
        if (!(only ? add_named(space, spec, signature, only[i], err)
                   : add_family(space, signature, spec->variants->pdata[i], NULL, err)))
            g_clear_pointer(&space, space_free);
    return space;
}

void space_free(struct space *space)
{
    if (!space)
        return;
    for (int i = 0; i < space->count; i++) {
        json_decref(space->families[i].params);
        expr_free(space->families[i].where);
    }
    g_free(space->families);
    g_free(space);
}

int64_t space_size(const struct space *space)
{
    int64_t size = 0;
    for (int i = 0; i < space->count; i++)
        size += space->families[i].size;
    return size;
}

void space_digits(const struct family *family, int64_t index, int *digits)
{
    for (int i = family->param_count - 1; i >= 0; i--) {
        int64_t radix = (int64_t)json_array_size(family->choices[i]);
        digits[i] = (int)(index % radix);
        index /= radix;
    }
}

int64_t space_index(const struct family *family, const int *digits)
{
    int64_t index = 0;
    for (int i = 0; i < family->param_count; i++)
        index = index * (int64_t)json_array_size(family->choices[i]) + digits[i];
    return index;
}

bool space_admits(const struct space *space, struct pick pick, ako_error *err)
{
    const struct family *family = &space->families[pick.family];
    int digits[MAX_PARAMS] = {0};
    int64_t values[MAX_PARAMS], holds = 0;
    space_digits(family, pick.index, digits);
    for (int i = 0; i < family->param_count; i++)
        values[i] = json_integer_value(json_array_get(family->choices[i], digits[i]));
    if (!expr_eval(family->where, CALL_SLOTS(space->call), values, &holds, err))
        return fail_within(err, "`where` cannot be evaluated: ");
    return holds || fail(err, AKO_RULED_OUT, "`where` does not hold: %s", expr_text(family->where));
}

json_t *space_params(const struct space *space, struct pick pick)
{
    const struct family *family = &space->families[pick.family];
    int digits[MAX_PARAMS] = {0}, i = 0;
    space_digits(family, pick.index, digits);
    json_t *params = json_object(), *choices = NULL;
    const char *name = NULL;
    json_object_foreach(family->params, name, choices)
        json_object_set(params, name, json_array_get(choices, digits[i++]));
    return params;
}

static bool find_digits(const struct family *family, const json_t *params, int *digits)
{
    const char *name = NULL;
    json_t *choices = NULL;
    int i = 0;
    json_object_foreach(family->params, name, choices)
    {
        size_t place = 0;
        while (place < json_array_size(choices) &&
               !json_equal(json_array_get(choices, place), json_object_get(params, name)))
            place++;
        if (place == json_array_size(choices))
            return false;
        digits[i++] = (int)place;
    }
    return true;
}

bool space_find(const struct space *space, const char *variant_hash, const json_t *params,
                struct pick *pick)
{
    int digits[MAX_PARAMS] = {0};
    for (int i = 0; i < space->count; i++) {
        const struct family *family = &space->families[i];
        if (g_str_equal(family->variant->hash, variant_hash) &&
            find_digits(family, params, digits)) {
            *pick = (struct pick){i, space_index(family, digits)};
            return true;
        }
    }
    return false;
}
