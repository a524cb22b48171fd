#include "cache/survey.h"
#include "cache/entry.h"

struct survey {
    const struct cache *cache;
    GHashTable *readings; /* by the spec's source and the variant files, a line each */
};

struct reading {
    struct spec *spec;
    ako_error err;
};

static void reading_free(void *data)
{
    struct reading *reading = data;
    if (reading->spec)
        spec_free(reading->spec);
    g_free(reading);
}

survey *survey_new(const struct cache *cache)
{
    survey *self = g_new(survey, 1);
    *self = (survey){cache, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reading_free)};
    return self;
}

void survey_free(survey *self)
{
    g_hash_table_unref(self->readings);
    g_free(self);
}

static const struct reading *read_spec(survey *self, const json_t *entry, const json_t *files)
{
    g_auto(GStrv) paths = g_new0(char *, json_array_size(files) + 2);
    paths[0] = cache_spec_source(self->cache, entry);
    for (size_t i = 0; json_is_string(json_array_get(files, i)); i++)
        paths[i + 1] =
            cache_absolute_path(self->cache, json_string_value(json_array_get(files, i)));
    g_autofree char *name = g_strjoinv("\n", paths);
    struct reading *reading = g_hash_table_lookup(self->readings, name);
    if (!reading) {
        reading = g_new0(struct reading, 1);
        reading->spec = spec_load(paths[0], (const char *const *)paths + 1, &reading->err);
        g_hash_table_insert(self->readings, g_steal_pointer(&name), reading);
    }
    return reading;
}

/* With the variant files that the entry was tuned from, unless its winner is the spec's own. */
static const struct reading *reading_of(survey *self, const json_t *entry)
{
    const struct reading *tuned = read_spec(self, entry, entry_get(entry, "origin.variant_files"));
    g_autofree char *file =
        cache_variant_file(self->cache, entry, entry_text(entry, "winner.variant"));
    bool is_reference = g_str_equal(entry_text(entry, "winner.variant"), "reference");
    if (!tuned->spec || !(file || is_reference))
        return read_spec(self, entry, NULL);
    /* The files may only hold an earlier winner, which has since held out against the spec's own. */
    char hash[17];
    cache_variants_hash(tuned->spec, hash);
    const struct reading *own = g_str_equal(hash, entry_text(entry, "origin.variants"))
                                    ? tuned
                                    : read_spec(self, entry, NULL);
    return own->spec ? own : tuned;
}

const struct spec *survey_spec(survey *self, const json_t *entry)
{
    return reading_of(self, entry)->spec;
}

enum standing survey_standing(survey *self, const json_t *entry, const char **why)
{
    const struct reading *reading = reading_of(self, entry);
    if (reading->spec)
        return cache_standing(self->cache, entry, reading->spec, NULL, NULL, why);
    if (why)
        *why = reading->err.message;
    return STANDING_INVALID;
}
