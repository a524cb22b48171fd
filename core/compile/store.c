#include "compile/store.h"
#include "base/paths.h"
#include "compile/compile.h"
#include <errno.h>

char *store_path(const char *name)
{
    g_autofree char *within = g_build_filename("store", name, NULL);
    return paths_home(within);
}

static char *binary_name(const char *binary)
{
    return g_strconcat("binaries/", binary, NULL);
}

static char *record_name(const char *key)
{
    return g_strconcat("records/", key, ".json", NULL);
}

char *store_binary_path(const char *binary)
{
    g_autofree char *name = binary_name(binary);
    return store_path(name);
}

bool store_has_binary(const char *binary)
{
    g_autofree char *path = store_binary_path(binary);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return false;
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)bytes, size);
    return g_str_equal(hash, binary);
}

/* Ties a record's contents to its key, so that an edited or misplaced one shows. */
static json_t *seal_of(const char *key, const json_t *record)
{
    g_autofree char *contents = json_dumps(record, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *text = g_strconcat(key, contents, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return json_string(hash);
}

json_t *store_find(const char *key)
{
    g_autofree char *name = record_name(key);
    g_autofree char *path = store_path(name);
    json_auto_t *file = json_load_file(path, 0, NULL);
    json_t *record = json_object_get(file, "record");
    const char *binary = json_string_value(json_object_get(record, "binary"));
    if (!binary)
        return NULL;
    json_auto_t *seal = seal_of(key, record);
    bool is_sound = json_equal(seal, json_object_get(file, "seal")) && store_has_binary(binary);
    return is_sound ? json_incref(record) : NULL;
}

bool store_write(const char *name, const void *bytes, size_t size, ako_error *err)
{
    g_autofree char *path = store_path(name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    /* No fsync for a new file: what a power cut damages is found and rebuilt. */
    GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    if (g_mkdir_with_parents(folder, 0777) == 0 &&
        g_file_set_contents_full(path, bytes, (gssize)size, flags, 0666, &error))
        return true;
    return fail(err, AKO_UNAVAILABLE,
                "cannot store a compiled kernel in %s: %s; make room or allow writing there, or "
                "set AKO_HOME to another folder",
                folder, error ? error->message : g_strerror(errno));
}

json_t *store_add(const char *key, GBytes *binary, json_t *kernels, ako_error *err)
{
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, binary);
    g_autofree char *binary_file = binary_name(hash);
    g_autofree char *record_file = record_name(key);
    json_auto_t *record = json_pack("{ss sO}", "binary", hash, "kernels", kernels);
    json_auto_t *file = json_pack("{sO so}", "record", record, "seal", seal_of(key, record));
    g_autofree char *text = json_dumps(file, JSON_COMPACT);
    bool is_stored =
        (store_has_binary(hash) ||
         store_write(binary_file, g_bytes_get_data(binary, NULL), g_bytes_get_size(binary), err)) &&
        store_write(record_file, text, strlen(text), err);
    return is_stored ? json_incref(record) : NULL;
}
