/* Makes catalogs, and writes them as bundles. */
#include "cache/entry.h"
#include "cache/file.h"
#include "check/reference.h"
#include "compile/compile.h"
#include "export/empty_axes.h"
#include "export/export.h"
#include "runtime/catalog.h"

json_t *export_catalog(const struct spec *spec)
{
    json_t *signatures = json_array();
    for (int i = 0; i < spec->dtype_count; i++)
        json_array_append(signatures, spec->signatures[spec->dtypes[i]]->json);
    return json_pack("{s:i, s:s, s:s, s:s*, s:o, s:o, s:[]}", "format", CATALOG_FORMAT, "op",
                     spec->op, "meaning", spec->meaning, "summary", spec->summary, "signatures",
                     signatures, "may_be_empty", empty_axes_of(spec), "entries");
}

static json_t *checksum_of(const char *binary, const char *path, json_t *checksums)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!json_object_get(checksums, binary) && store_has_binary(binary) &&
        g_file_get_contents(path, &bytes, &size, NULL))
        json_object_set_new(
            checksums, binary,
            json_integer(checksum_end(checksum_add(CHECKSUM_START, (guchar *)bytes, size))));
    return json_object_get(checksums, binary);
}

/* Takes `item`. */
static bool add(json_t *catalog, json_t *item, json_t *checksums, ako_error *err)
{
    json_auto_t *owned = item;
    const char *binary = entry_text(item, "plan.binary");
    g_autofree char *path = store_binary_path(binary);
    if (json_object_set(item, "checksum", checksum_of(binary, path, checksums)) != 0)
        return fail(err, AKO_CHECK_FAILED,
                    "the binary of %s is not in the store; run 'ako tune' again to rebuild it",
                    entry_text(item, "id"));
    if (json_object_set_new(item, "file", json_string(path)) != 0)
        return fail(err, AKO_BAD_INPUT, "the path %s is not UTF-8; set AKO_HOME to another", path);
    json_array_append(json_object_get(catalog, "entries"), owned);
    return true;
}

bool export_add_decision(json_t *catalog, const json_t *entry, json_t *checksums, ako_error *err)
{
    g_autofree char *params = spec_shape_text(entry_get(entry, "winner.params"));
    json_t *item = json_pack(
        "{s:s, s:s, s:s, s:s, s:O, s:O, s:s, s:s, s:O}", "id", entry_text(entry, "id"), "device",
        entry_text(entry, "key.device"), "dtype", entry_text(entry, "key.dtype"), "timing",
        entry_text(entry, "key.timing"), "shape", entry_get(entry, "shape"), "serves",
        entry_get(entry, "serves"), "variant", entry_text(entry, "winner.variant"), "params",
        params, "plan", entry_get(entry, "winner.plan"));
    if (!item)
        return fail(err, AKO_CHECK_FAILED, "%s is incomplete; tune it again",
                    entry_text(entry, "id"));
    return add(catalog, item, checksums, err);
}

static json_t *compile_reference(struct compiler *compiler, const struct spec *spec,
                                 const struct variant *variant, enum dtype dtype, ako_error *err)
{
    json_auto_t *params = reference_params(REFERENCE_PLAIN);
    struct build *build = compiler_submit(compiler, variant, params, spec->signatures[dtype], NULL);
    enum build_outcome outcome;
    if (!build_wait(build, &outcome, err))
        return NULL;
    if (outcome == BUILD_OK)
        return build_plan(build);
    error_set(err, AKO_BAD_INPUT, "the reference of %s does not compile: %s", spec->op,
              build_log(build));
    return NULL;
}

bool export_add_reference(json_t *catalog, const struct spec *spec, enum dtype dtype,
                          const struct device_info *target, ako_error *err)
{
    if (spec->function)
        return fail(
            err, AKO_NOT_TUNED,
            "the reference of %s is in PyTorch, so it cannot stand in for a kernel; tune this call",
            spec->op);
    struct compiler *compiler = compiler_open(target, err);
    if (!compiler)
        return false;
    struct variant *variant = reference_variant(spec, dtype, REFERENCE_PLAIN, target->emulated);
    json_t *plan = compile_reference(compiler, spec, variant, dtype, err);
    compiler_close(compiler);
    variant_free(variant);
    json_auto_t *checksums = json_object();
    return plan && add(catalog,
                       json_pack("{s:s, s:s, s:s, s:o}", "device", target->name, "dtype",
                                 dtype_info(dtype)->name, "variant", "reference", "plan", plan),
                       checksums, err);
}

/* Copies an entry's binary unless `copied` names it, and makes the entry point at the copy. */
static bool copy_binary(json_t *entry, const char *folder, json_t *copied, ako_error *err)
{
    g_autofree char *name = g_path_get_basename(entry_text(entry, "file"));
    g_autofree char *path = g_build_filename(folder, name, NULL), *bytes = NULL;
    g_autoptr(GError) error = NULL;
    size_t size;
    if (!json_object_get(copied, name) &&
        (!g_file_get_contents(entry_text(entry, "file"), &bytes, &size, &error) ||
         !g_file_set_contents(path, bytes, (gssize)size, &error)))
        return fail(err, AKO_UNAVAILABLE, "%s", error->message);
    json_object_set_new(copied, name, json_true());
    json_object_set_new(entry, "file", json_string(name));
    return true;
}

/* The catalog goes last, so that a reader never sees one whose binaries are not there. */
static bool write_op(const json_t *catalog, const char *folder, ako_error *err)
{
    json_auto_t *copy = json_deep_copy(catalog), *copied = json_object();
    const json_t *entries = json_object_get(copy, "entries");
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, entry_text(copy, "op"));
    json_auto_t *old = json_load_file(path, 0, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !json_object_get(old, "signatures"))
        return fail(err, AKO_BAD_INPUT,
                    "%s is not part of a bundle; move it, or use another folder", path);
    if (!file_check_writable(path, err))
        return false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!copy_binary(json_array_get(entries, i), folder, copied, err))
            return false;
    g_autofree char *text = json_dumps(copy, JSON_INDENT(1));
    return file_write(path, text, err);
}

bool export_bundle(const json_t *catalogs, const char *folder, ako_error *err)
{
    for (size_t i = 0; i < json_array_size(catalogs); i++)
        if (!write_op(json_array_get(catalogs, i), folder, err))
            return false;
    return true;
}
