#include "cli/stored.h"
#include "cache/entry.h"
#include "report/report.h"
#include "tune/project.h"

bool stored_open(stored *self, int argc, char **argv, const char *summary, const GOptionEntry *own,
                 ako_error *err)
{
    struct filter *filter = &self->filter;
    const GOptionEntry shared[] = {
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &self->path, "The cache to read", "FILE"},
        {"dtype", 0, 0, G_OPTION_ARG_STRING, &filter->dtypes, "Only these types", "bf16[,fp16]"},
        {"shape", 0, 0, G_OPTION_ARG_STRING_ARRAY, &filter->shapes,
         "Only what serves this shape; axes may be left out", "rows=16,..."},
        {"timing", 0, 0, G_OPTION_ARG_STRING, &filter->timing, "Only this mode", "lone|chained"},
        {"device", 0, 0, G_OPTION_ARG_STRING, &filter->device,
         "Only cpu, cuda, or models whose name has this in it", "NAME"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &self->json, "Print JSON", NULL},
    };
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(GOptionEntry));
    for (; own && own->long_name; own++)
        g_array_append_vals(flags, own, 1);
    g_array_append_vals(flags, shared, G_N_ELEMENTS(shared));
    if (!cli_parse(&argc, &argv, "[OP|ID]", summary, (void *)flags->data, 1, err))
        return false;
    filter->name = argc > 1 ? g_strdup(argv[1]) : NULL;
    self->cache = project_open_cache(self->path, true, err);
    if (!self->cache)
        return false;
    self->specs = survey_new(self->cache);
    self->entries = filter_entries(filter, cache_entries(self->cache), err);
    return self->entries != NULL;
}

bool stored_check_any(const stored *self, ako_error *err)
{
    size_t count = json_array_size(cache_entries(self->cache));
    if (!count)
        return fail(err, AKO_BAD_INPUT, "%s holds no decision yet; start with 'ako tune OP'",
                    cache_path(self->cache));
    return json_array_size(self->entries) ||
           fail(err, AKO_BAD_INPUT,
                "none of the %zu decisions in %s matches; 'ako cache list' shows them, and 'ako "
                "tune' adds one",
                count, cache_path(self->cache));
}

void stored_clear(stored *self)
{
    json_decref(self->entries);
    g_clear_pointer(&self->specs, survey_free);
    cache_free(self->cache);
    filter_clear(&self->filter);
    g_free(self->path);
}

static json_t *result_of(const stored *self, const json_t *entry)
{
    const char *why, *standing = cache_standing_name(survey_standing(self->specs, entry, &why));
    g_autofree char *valid = g_utf8_make_valid(why, -1);
    json_t *result =
        json_pack("{s:s, s:s, s:s, s:s*}", "op", entry_text(entry, "key.op"), "dtype",
                  entry_text(entry, "key.dtype"), "standing", standing, "why", *why ? valid : NULL);
    json_object_update_new(result, json_deep_copy(entry));
    size_t i;
    json_t *candidate;
    json_array_foreach(entry_get(result, "candidates"), i, candidate)
    {
        if (!entry_is_rejected(candidate))
            continue;
        g_autofree char *replay = report_replay_command(self->cache, entry, candidate);
        json_object_set_new(candidate, "replay", json_string(replay));
    }
    return result;
}

void stored_print_json(const stored *self, const json_t *entries)
{
    json_auto_t *document = json_pack("{s:[]}", "results");
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_array_append_new(entry_get(document, "results"),
                              result_of(self, json_array_get(entries, i)));
    cli_print_json(document);
}
