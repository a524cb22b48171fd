/* ako internal-catalog: how libako learns of an op and its decisions. */
#include "cache/entry.h"
#include "cli/cli.h"
#include "export/export.h"

/* A decision that cannot be served is left out, so that a call for it is a miss. */
static bool add_decisions(json_t *catalog, const struct spec *spec, const char *path,
                          ako_error *err)
{
    struct cache *cache = cache_open(path, err);
    if (!cache)
        return false;
    json_auto_t *checksums = json_object();
    const json_t *entries = cache_entries(cache);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (!g_str_equal(entry_text(entry, "key.op"), spec->op))
            continue;
        /* The second serves where the first's library is absent. */
        json_auto_t *own = entry_get(entry, "own") ? entry_own(entry) : NULL;
        const json_t *choices[] = {entry, own, NULL};
        for (const json_t **choice = choices; *choice; choice++)
            if (cache_standing(cache, *choice, spec, NULL, NULL, NULL) != STANDING_INVALID)
                export_add_decision(catalog, *choice, checksums, NULL);
    }
    cache_free(cache);
    return true;
}

static bool add_reference(json_t *catalog, const struct spec *spec, const char *device_name,
                          const char *dtype_name, ako_error *err)
{
    enum dtype dtype;
    if (!dtype_parse(dtype_name, &dtype, err))
        return false;
    if (!spec->signatures[dtype])
        return fail(err, AKO_BAD_INPUT, "%s does not take %s", spec->op, dtype_name);
    struct device *device = device_open(device_name, err);
    if (!device)
        return false;
    bool ok = export_add_reference(catalog, spec, dtype, &device->info, err);
    device->ops->close(device);
    return ok;
}

int command_internal_catalog(int argc, char **argv)
{
    g_autofree char *path = NULL, *device = NULL, *dtype = NULL;
    const GOptionEntry flags[] = {
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &path, "The cache to read", "FILE"},
        {"dtype", 0, 0, G_OPTION_ARG_STRING, &dtype, "Give just the reference, at this type", "T"},
        {"device", 0, 0, G_OPTION_ARG_STRING, &device, "The reference's device", "cuda[:N]|cpu"},
        {0},
    };
    ako_error err;
    if (!cli_parse(&argc, &argv, "OP", "Prints an op's plans for libako.", flags, 1, &err))
        return cli_fail(&err);
    struct spec *spec = spec_load(argc > 1 ? argv[1] : "", NULL, &err);
    if (!spec)
        return cli_fail(&err);
    json_auto_t *catalog = export_catalog(spec);
    bool ok = dtype ? add_reference(catalog, spec, device ? device : "cuda", dtype, &err)
                    : add_decisions(catalog, spec, path, &err);
    if (ok)
        json_dumpf(catalog, stdout, JSON_COMPACT);
    spec_free(spec);
    return ok ? 0 : cli_fail(&err);
}
