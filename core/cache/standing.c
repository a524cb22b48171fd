#include "cache/standing.h"
#include "cache/entry.h"

const char *cache_standing_name(enum standing standing)
{
    return (const char *[]){"current", "outdated", "invalid"}[standing];
}

void cache_variants_hash(const struct spec *spec, char hash[17])
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (unsigned i = 0; i < spec->variants->len; i++) {
        const struct variant *variant = spec->variants->pdata[i];
        g_autofree char *line = g_strdup_printf("%s %s\n", variant->name, variant->hash);
        g_checksum_update(checksum, (const guchar *)line, -1);
    }
    g_strlcpy(hash, g_checksum_get_string(checksum), 17);
}

char *cache_spec_source(const struct cache *cache, const json_t *entry)
{
    const char *source = entry_text(entry, "origin.spec"), *op = entry_text(entry, "key.op");
    return !*source || g_str_equal(source, op) ? g_strdup(op) : cache_absolute_path(cache, source);
}

char *cache_variant_file(const struct cache *cache, const json_t *entry, const char *variant)
{
    const json_t *files = entry_get(entry, "origin.variant_files");
    g_autofree char *wanted = g_strconcat(variant, ".cu", NULL);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        if (!file)
            continue;
        g_autofree char *path = cache_absolute_path(cache, file), *name = g_path_get_basename(path);
        if (g_str_equal(name, wanted) || g_str_equal(name, variant))
            return g_steal_pointer(&path);
        g_autofree char *inside = g_build_filename(path, wanted, NULL);
        if (g_file_test(inside, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&inside);
    }
    return NULL;
}

static bool has_params(const struct variant *variant, const json_t *params)
{
    size_t found = 0;
    for (void *at = json_object_iter(variant->params); at;
         at = json_object_iter_next(variant->params, at)) {
        const json_t *choices = json_object_iter_value(at),
                     *value = json_object_get(params, json_object_iter_key(at));
        for (size_t i = 0; i < json_array_size(choices); i++)
            found += json_equal(json_array_get(choices, i), value);
    }
    return found == json_object_size(variant->params);
}

static const char *variant_fault(const struct variant *variant, const json_t *entry)
{
    if (!g_str_equal(variant->hash, entry_text(entry, "winner.source")))
        return "the winner's source changed";
    return has_params(variant, entry_get(entry, "winner.params"))
               ? NULL
               : "the winner's params are not among its variant's";
}

static const char *winner_fault(const struct cache *cache, const json_t *entry,
                                const struct spec *spec)
{

    const char *name = entry_text(entry, "winner.variant"), *fault = "the winner's source is gone";
    if (g_str_equal(name, "reference"))
        return NULL;
    for (unsigned i = 0; i < spec->variants->len; i++) {
        const struct variant *variant = spec->variants->pdata[i];
        if (g_str_equal(variant->name, name))
            fault = variant_fault(variant, entry);
    }
    g_autofree char *path = fault ? cache_variant_file(cache, entry, name) : NULL;
    struct variant *variant = path ? variant_load(spec, path, NULL) : NULL;
    if (variant) {
        fault = variant_fault(variant, entry);
        variant_free(variant);
    }
    return fault;
}

static const char *why_invalid(const struct cache *cache, const json_t *entry,
                               const struct spec *spec)
{
    if (!g_str_equal(entry_text(entry, "key.meaning"), spec->meaning))
        return "the op's meaning changed";
    double contract = entry_number(entry, "origin.contract");
    if (contract < OLDEST_SERVED_CONTRACT || contract > CONTRACT_VERSION)
        return "the correctness contract changed";
    if (!json_is_object(entry_get(entry, "winner.plan")))
        return "it has no launch plan";
    return winner_fault(cache, entry, spec);
}

static const char *why_outdated(const json_t *entry, const struct spec *spec, const char *driver,
                                const char *compiler)
{
    char variants[17];
    cache_variants_hash(spec, variants);
    if (!g_str_equal(entry_text(entry, "origin.variants"), variants))
        return "the variants changed";
    if (entry_number(entry, "origin.contract") < CONTRACT_VERSION)
        return "the contract has become stricter";
    if (driver && !g_str_equal(entry_text(entry, "origin.driver"), driver))
        return "it was tuned with another driver";
    if (compiler && !g_str_equal(entry_text(entry, "origin.compiler"), compiler))
        return "it was tuned with another compiler";
    return NULL;
}

enum standing cache_standing(const struct cache *cache, const json_t *entry,
                             const struct spec *spec, const char *driver, const char *compiler,
                             const char **why)
{
    const char *invalid = why_invalid(cache, entry, spec);
    const char *reason = invalid ? invalid : why_outdated(entry, spec, driver, compiler);
    if (why)
        *why = reason ? reason : "";
    if (invalid)
        return STANDING_INVALID;
    return reason ? STANDING_OUTDATED : STANDING_CURRENT;
}
