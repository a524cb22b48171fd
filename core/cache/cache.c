#include "cache/cache.h"
#include "base/paths.h"
#include "cache/entry.h"
#include "cache/file.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct record {
    json_t *entry;
    char *sort_text;
    char *text; /* as written; made when first needed, so that a later write only copies it */
};

struct cache {
    char *path, *real_path;
    GHashTable *records; /* by entry_key_text */
    json_t *entries;
    /* The file that the records match, or -1. While it is open, no other can take its number. */
    int descriptor;
    struct stat status;
};

static void record_free(void *data)
{
    struct record *record = data;
    json_decref(record->entry);
    g_free(record->sort_text);
    g_free(record->text);
    g_free(record);
}

/* Returns whether the key is new. */
static bool record_add(GHashTable *records, json_t *entry)
{
    const json_t *key = json_object_get(entry, "key");
    struct record *record = g_new(struct record, 1);
    *record = (struct record){.entry = json_incref(entry), .sort_text = entry_sort_text(key)};
    return g_hash_table_replace(records, entry_key_text(key), record);
}

static int record_compare(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    return strverscmp(a->sort_text, b->sort_text);
}

static GList *sorted_records(const struct cache *cache)
{
    return g_list_sort(g_hash_table_get_values(cache->records), record_compare);
}

static void list_entries(struct cache *cache)
{
    g_autoptr(GList) records = sorted_records(cache);
    json_array_clear(cache->entries);
    for (GList *link = records; link; link = link->next)
        json_array_append(cache->entries, ((struct record *)link->data)->entry);
}

static void remember_file(struct cache *cache, int descriptor, const struct stat *status)
{
    if (cache->descriptor >= 0)
        close(cache->descriptor);
    cache->descriptor = descriptor;
    if (status)
        cache->status = *status;
}

static bool file_is_unchanged(const struct cache *cache)
{
    const struct stat *then = &cache->status;
    struct stat now;
    return cache->descriptor >= 0 && stat(cache->real_path, &now) == 0 &&
           now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
           now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool fail_damaged(const struct cache *cache, ako_error *err)
{
    if (err)
        error_set(err, AKO_BAD_INPUT,
                  "%s is damaged or is not a cache (%s) and was left as it is; repair it, restore "
                  "it from version control, or move it away and tune again",
                  cache->path, err->message);
    return false;
}

static bool check_entry(json_t *entry, ako_error *err)
{
    const char *text;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:{s:s, s:s, s:s, s:{}}}", "key", "device", &text, "op",
                       &text, "dtype", &text, "shape") != 0)
        return fail(err, AKO_BAD_INPUT, "a bad key: %s", error.text);
    return true;
}

static bool add_entries(GHashTable *records, json_t *document, ako_error *err)
{
    json_t *entries = json_object_get(document, "entries"), *entry;
    if (json_integer_value(json_object_get(document, "format")) != CACHE_FORMAT ||
        !json_is_array(entries) || json_object_size(document) != 2)
        return fail(err, AKO_BAD_INPUT, "it should hold just \"format\": %d and a list \"entries\"",
                    CACHE_FORMAT);
    size_t i;
    json_array_foreach(entries, i, entry)
    {
        if (!check_entry(entry, err))
            return fail_within(err, "entry %zu has ", i + 1);
        if (!record_add(records, entry))
            return fail(err, AKO_BAD_INPUT, "entry %zu has the key of an earlier one", i + 1);
    }
    return true;
}

static bool parse(struct cache *cache, const char *text, size_t size, ako_error *err)
{
    size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    json_error_t error;
    json_auto_t *document = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &error);
    if (!document) {
        error_set(err, AKO_BAD_INPUT, "line %d: %s%s", error.line, error.text,
                  strstr(text, "\n<<<<<<< ") ? "; 'ako cache merge' joins a conflict's sides" : "");
        return fail_damaged(cache, err);
    }
    json_int_t format = json_integer_value(json_object_get(document, "format"));
    if (format > CACHE_FORMAT)
        return fail(err, AKO_BAD_INPUT,
                    "%s has format %lld, from a newer ako than this (format %d), and was left as "
                    "it is; upgrade ako, or name another file with --cache",
                    cache->path, format, CACHE_FORMAT);
    return add_entries(cache->records, document, err) || fail_damaged(cache, err);
}

static bool read_file(struct cache *cache, ako_error *err)
{
    g_hash_table_remove_all(cache->records);
    remember_file(cache, -1, NULL);
    int descriptor = open(cache->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ||
               fail(err, AKO_BAD_INPUT, "cannot read %s: %s", cache->path, g_strerror(errno));
    struct stat status;
    fstat(descriptor, &status);
    /* If it is replaced just now, the records are newer than `status`, which costs only a read. */
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    gsize size;
    bool is_read = g_file_get_contents(cache->path, &text, &size, &error)
                       ? parse(cache, text, size, err)
                       : fail(err, AKO_BAD_INPUT, "%s", error->message);
    if (is_read)
        remember_file(cache, descriptor, &status);
    else
        close(descriptor);
    return is_read;
}

static bool write_file(struct cache *cache, ako_error *err)
{
    g_autoptr(GList) records = sorted_records(cache);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autofree char *head = g_strdup_printf("{\n  \"format\": %d,\n  \"entries\": [", CACHE_FORMAT);
    g_ptr_array_add(parts, head);
    for (GList *link = records; link; link = link->next) {
        struct record *record = link->data;
        if (!record->text)
            record->text = entry_format(record->entry);
        g_ptr_array_add(parts, link == records ? "\n" : ",\n");
        g_ptr_array_add(parts, record->text);
    }
    g_ptr_array_add(parts, "\n  ]\n}\n");
    int descriptor = file_replace(cache->real_path, (const char **)parts->pdata, parts->len, err);
    struct stat status;
    remember_file(cache, descriptor, fstat(descriptor, &status) == 0 ? &status : NULL);
    return descriptor >= 0;
}

struct cache *cache_open(const char *path, ako_error *err)
{
    struct cache *cache = g_new0(struct cache, 1);
    cache->path =
        path && *path ? g_canonicalize_filename(path, NULL) : paths_home("kernel_cache.json");
    cache->real_path = file_resolve(cache->path);
    cache->records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, record_free);
    cache->entries = json_array();
    cache->descriptor = -1;
    if (!read_file(cache, err)) {
        cache_free(cache);
        return NULL;
    }
    list_entries(cache);
    return cache;
}

struct cache *cache_open_existing(const char *path, ako_error *err)
{
    if (!path || g_file_test(path, G_FILE_TEST_EXISTS))
        return cache_open(path, err);
    error_set(err, AKO_BAD_INPUT, "there is no cache at %s; 'ako tune --cache FILE' makes one",
              path);
    return NULL;
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    remember_file(cache, -1, NULL);
    json_decref(cache->entries);
    g_hash_table_unref(cache->records);
    g_free(cache->real_path);
    g_free(cache->path);
    g_free(cache);
}

const char *cache_path(const struct cache *cache)
{
    return cache->path;
}

const json_t *cache_entries(const struct cache *cache)
{
    return cache->entries;
}

const json_t *cache_find(const struct cache *cache, const json_t *key)
{
    g_autofree char *text = entry_key_text(key);
    const struct record *record = g_hash_table_lookup(cache->records, text);
    return record ? record->entry : NULL;
}

void cache_key_id(const json_t *key, char id[11])
{
    g_autofree char *text = entry_key_text(key);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_strlcpy(id, hash, 11);
}

bool cache_check_writable(const struct cache *cache, ako_error *err)
{
    return file_check_writable(cache->real_path, err);
}

/* The entry as a later reader will see it: its ID first and its numbers rounded. */
static json_t *as_stored(json_t *entry)
{
    char id[11];
    cache_key_id(json_object_get(entry, "key"), id);
    json_object_set_new(entry, "id", json_string(id));
    json_auto_t *ordered = json_pack("{s:s}", "id", id);
    json_object_update(ordered, entry);
    g_autofree char *text = entry_format(ordered);
    return json_loads(text, 0, NULL);
}

static bool apply(struct cache *cache, const json_t *entries, const json_t *keys, ako_error *err)
{
    bool changed = cache->descriptor < 0;
    size_t i;
    json_t *item;
    json_array_foreach(keys, i, item)
    {
        g_autofree char *text = entry_key_text(item);
        changed |= g_hash_table_remove(cache->records, text);
    }
    json_array_foreach(entries, i, item)
    {
        json_auto_t *stored = as_stored(item);
        if (!check_entry(stored, err))
            return fail(err, AKO_BAD_INPUT, "an entry has a bad key, or text that is not UTF-8");
        changed |= !json_equal(stored, cache_find(cache, json_object_get(stored, "key")));
        record_add(cache->records, stored);
    }
    return !changed || write_file(cache, err);
}

bool cache_update(struct cache *cache, const json_t *entries, const json_t *keys, ako_error *err)
{
    int lock = file_lock(cache->real_path, err);
    if (lock < 0)
        return false;
    bool done =
        (file_is_unchanged(cache) || read_file(cache, err)) && apply(cache, entries, keys, err);
    file_unlock(lock);
    if (done) {
        list_entries(cache);
        return true;
    }
    remember_file(cache, -1, NULL);
    g_hash_table_remove_all(cache->records);
    for (size_t i = 0; i < json_array_size(cache->entries); i++)
        record_add(cache->records, json_array_get(cache->entries, i));
    return false;
}

bool cache_put(struct cache *cache, json_t *entry, ako_error *err)
{
    json_auto_t *entries = json_pack("[O]", entry);
    return cache_update(cache, entries, NULL, err);
}

char *cache_relative_path(const struct cache *cache, const char *path)
{
    /* The last part stays as named, since a variant takes its name from it. */
    g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *folder = file_resolve(parent);
    g_autofree char *target = g_build_filename(folder, name, NULL);
    size_t shared = 0;
    for (size_t i = 0; target[i] && target[i] == cache->real_path[i]; i++)
        if (target[i] == '/')
            shared = i + 1;
    GString *relative = g_string_new(NULL);
    for (const char *rest = cache->real_path + shared; (rest = strchr(rest, '/')); rest++)
        g_string_append(relative, "../");
    return g_string_free(g_string_append(relative, target + shared), false);
}

char *cache_absolute_path(const struct cache *cache, const char *relative)
{
    g_autofree char *folder = g_path_get_dirname(cache->real_path);
    return g_canonicalize_filename(relative, folder);
}
