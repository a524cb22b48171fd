/* ako export */
#include "export/export.h"
#include "cache/entry.h"
#include "cli/stored.h"

/* The chosen entries, by op. */
struct gathering {
    stored *chosen;
    json_t *catalogs, *checksums;
    json_t *references; /* "op dtype device" for each that is in its catalog */
    bool is_bundle;
    const char *device; /* of the first entry */
    size_t count;
};

static json_t *catalog_for(struct gathering *gathering, const struct spec *spec, ako_error *err)
{
    for (size_t i = 0; i < json_array_size(gathering->catalogs); i++) {
        json_t *catalog = json_array_get(gathering->catalogs, i);
        if (!g_str_equal(entry_text(catalog, "op"), spec->op))
            continue;
        if (g_str_equal(entry_text(catalog, "meaning"), spec->meaning))
            return catalog;
        error_set(err, AKO_BAD_INPUT, "two specs are both called %s; name one by its path",
                  spec->op);
        return NULL;
    }
    json_t *catalog = export_catalog(spec);
    json_array_append_new(gathering->catalogs, catalog);
    return catalog;
}

static bool find_device(const json_t *entry, struct device_info *info, ako_error *err)
{
    const char *model = entry_text(entry, "key.device");
    struct device *device;
    for (int i = 0; (device = i ? device_open_cuda(i - 1, NULL) : device_open_cpu(NULL)); i++) {
        *info = device->info;
        device->ops->close(device);
        if (g_str_equal(info->name, model))
            return true;
    }
    return fail(err, AKO_UNAVAILABLE,
                "a bundle's reference is compiled for its GPU, and this machine has no %s; export "
                "there, or leave those decisions out with --device",
                model);
}

static bool add_reference(struct gathering *gathering, json_t *catalog, const struct spec *spec,
                          const json_t *entry, ako_error *err)
{
    const char *dtype_name = entry_text(entry, "key.dtype");
    g_autofree char *key =
        g_strjoin(" ", spec->op, dtype_name, entry_text(entry, "key.device"), NULL);
    struct device_info target;
    enum dtype dtype;
    if (spec->function || json_object_get(gathering->references, key))
        return true;
    json_object_set_new(gathering->references, key, json_true());
    return dtype_parse(dtype_name, &dtype, err) && find_device(entry, &target, err) &&
           (!spec->signatures[dtype] || export_add_reference(catalog, spec, dtype, &target, err));
}

static bool check_one_gpu(struct gathering *gathering, const json_t *entry, ako_error *err)
{
    const char *device = entry_text(entry, "key.device");
    gathering->device = gathering->device ? gathering->device : device;
    if (g_str_equal(device, "cpu"))
        return fail(err, AKO_BAD_INPUT,
                    "exported C runs on a GPU; for the CPU device use --bundle");
    return g_str_equal(device, gathering->device) ||
           fail(err, AKO_BAD_INPUT, "exported C serves one model; choose %s or %s with --device",
                gathering->device, device);
}

static bool gather(struct gathering *gathering, const json_t *entry, ako_error *err)
{
    const char *why;
    if (survey_standing(gathering->chosen->specs, entry, &why) == STANDING_INVALID) {
        fprintf(stderr, "Left out %s of %s: %s\n", entry_text(entry, "id"),
                entry_text(entry, "key.op"), why);
        return true;
    }
    /* Only where the reference is in PyTorch can a library be all that passed. */
    if (plan_library(entry_get(entry, "winner.plan"))) {
        fprintf(stderr, "Left out %s of %s: no kernel passed that needs no library\n",
                entry_text(entry, "id"), entry_text(entry, "key.op"));
        return true;
    }
    const struct spec *spec = survey_spec(gathering->chosen->specs, entry);
    json_t *catalog = catalog_for(gathering, spec, err);
    gathering->count++;
    return catalog && export_add_decision(catalog, entry, gathering->checksums, err) &&
           (gathering->is_bundle ? add_reference(gathering, catalog, spec, entry, err)
                                 : check_one_gpu(gathering, entry, err));
}

/* C takes a GPU's `lone` decisions unless the flags say otherwise. */
static bool narrow_for_source(stored *chosen, ako_error *err)
{
    struct filter usual = {.device = chosen->filter.device ? NULL : "cuda",
                           .timing = chosen->filter.timing ? NULL : "lone"};
    json_auto_t *all = chosen->entries;
    chosen->entries = filter_entries(&usual, all, err);
    return json_array_size(chosen->entries) ||
           fail(err, AKO_BAD_INPUT,
                "no decision that matches is a GPU's with timing 'lone'; pass --timing chained, or "
                "for the CPU device use --bundle");
}

static bool export(stored *chosen, const char *stem, const char *bundle, ako_error *err)
{
    if (stem && bundle)
        return fail(err, AKO_BAD_INPUT, "give --output or --bundle, not both");
    if (!stored_check_any(chosen, err) || (!bundle && !narrow_for_source(chosen, err)))
        return false;
    json_auto_t *catalogs = json_array(), *checksums = json_object(), *references = json_object();
    struct gathering gathering = {chosen, catalogs, checksums, references, bundle != NULL, NULL, 0};
    for (size_t i = 0; i < json_array_size(chosen->entries); i++) {
        json_auto_t *own = entry_own(json_array_get(chosen->entries, i));
        if (!gather(&gathering, own, err))
            return false;
    }
    if (gathering.count == 0)
        return fail(err, AKO_CHECK_FAILED, "each decision that matches is invalid; run 'ako tune'");
    stem = stem ? stem : "ako_kernels";
    if (!(bundle ? export_bundle(catalogs, bundle, err) : export_source(catalogs, stem, err)))
        return false;
    g_autofree char *place =
        bundle ? g_filename_display_name(bundle) : g_strdup_printf("%s.c and %s.h", stem, stem);
    json_auto_t *result = json_pack("{s:I}", "decisions", (json_int_t)gathering.count);
    if (chosen->json)
        cli_print_json(result);
    else
        printf("Wrote %zu decision%s to %s\n", gathering.count, gathering.count == 1 ? "" : "s",
               place);
    return true;
}

int command_export(int argc, char **argv)
{
    g_autofree char *stem = NULL, *bundle = NULL;
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &stem,
         "Write NAME.c and NAME.h (default: ako_kernels)", "NAME"},
        {"bundle", 0, 0, G_OPTION_ARG_FILENAME, &bundle,
         "Write plans and binaries for libako and Python instead", "DIR"},
        {0},
    };
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv,
                     "Writes the winners and their dispatch as C that needs only the CUDA driver.",
                     flags, &err))
        return cli_fail(&err);
    if (stem && (g_str_has_suffix(stem, ".c") || g_str_has_suffix(stem, ".h")))
        *strrchr(stem, '.') = '\0';
    return export(&chosen, stem, bundle, &err) ? 0 : cli_fail(&err);
}
