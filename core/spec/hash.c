/* The hashes by which a stored decision knows that its op or its winner has changed. */
#include "spec/reader.h"
#include <stdlib.h>

/* The length goes first, so that no two lists of texts run together in the same way. */
static void add_bytes(GChecksum *checksum, const char *bytes, size_t length)
{
    g_autofree char *prefix = g_strdup_printf("%zu:", length);
    g_checksum_update(checksum, (const guchar *)prefix, -1);
    g_checksum_update(checksum, (const guchar *)bytes, (gssize)length);
}

static void add_code(GChecksum *checksum, const char *code)
{
    g_autofree char *canonical = text_canonical(code);
    add_bytes(checksum, canonical, strlen(canonical));
}

void spec_hash(struct spec *spec, const json_t *interface)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *text = json_dumps(interface, JSON_SORT_KEYS);
    add_code(checksum, text);
    for (guint i = 0; i < spec->statements->len; i++) {
        const struct statement *statement = spec->statements->pdata[i];
        add_code(checksum, statement->name);
        for (int k = 0; k < statement->rank; k++) {
            add_code(checksum, statement->indices[k]);
            add_code(checksum, statement->extents[k]);
        }
        add_code(checksum, "=");
        add_code(checksum, statement->expression);
    }
    for (const char *const *key = WORDS("source", "function", "args"); spec->function && *key;
         key++) {
        g_autofree char *part = json_dumps(json_object_get(spec->function, *key), JSON_ENCODE_ANY);
        add_bytes(checksum, part, strlen(part));
    }
    g_strlcpy(spec->meaning, g_checksum_get_string(checksum), sizeof spec->meaning);
}

struct scan {
    const struct variant *variant;
    GRegex *directive;
    GHashTable *seen;   /* real paths */
    GPtrArray *headers; /* in the order in which they were found */
};

static void look_in(struct scan *scan, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        char *real = realpath(path, NULL);
        if (real && g_hash_table_add(scan->seen, real))
            g_ptr_array_add(scan->headers, g_steal_pointer(&path));
    }
}

/* Conditions are ignored and every folder is searched, so more is found than a compiler reads. */
static void find_headers(struct scan *scan, const char *path, const char *text, size_t length)
{
    const GPtrArray *folders = scan->variant->include_folders;
    g_autofree char *own_folder = g_path_get_dirname(path);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(scan->directive, text, (gssize)length, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        look_in(scan, own_folder, name);
        for (guint i = 0; i < folders->len; i++)
            look_in(scan, folders->pdata[i], name);
    }
}

char *variant_header_hash(const GString *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

static bool add_headers(GChecksum *checksum, struct variant *variant, ako_error *err)
{
    /* A macro that holds a file's name, from the source or a flag, may be included later. */
    g_autoptr(GRegex) directive = g_regex_new(
        "#[ \t]*+(?:include(?:_next)?|define[ \t]++\\w++)(?:[ \t]|\\\\\n|/\\*.{0,200}?\\*/)*+"
        "[\"<]([^\">\n]{1,1024}+)[\">]",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    GPtrArray *headers = variant->headers;
    struct scan scan = {variant, directive, seen, headers};
    find_headers(&scan, variant->path, variant->source, strlen(variant->source));
    for (guint i = 0; i < variant->flags->len; i++) {
        const char *value = strrchr(variant->flags->pdata[i], '=');
        g_autofree char *line = g_strconcat("#include ", value ? value + 1 : "", NULL);
        find_headers(&scan, variant->path, line, strlen(line));
    }
    for (guint i = 0; i < headers->len; i++) {
        if (headers->len > MAX_HEADERS)
            return fail(err, AKO_BAD_INPUT, "%s: includes more than the limit of %d headers",
                        variant->path, MAX_HEADERS);
        g_autoptr(GString) text = text_read_bytes(headers->pdata[i], MAX_SOURCE_MIB, err);
        if (!text)
            return false;
        char *hash = variant_header_hash(text);
        g_ptr_array_add(variant->header_hashes, hash);
        add_bytes(checksum, hash, strlen(hash));
        find_headers(&scan, headers->pdata[i], text->str, text->len);
    }
    return true;
}

bool variant_hash(struct variant *variant, ako_error *err)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    json_auto_t *description =
        json_pack("[bOO]", variant->is_inline, variant->params, variant->launch);
    for (guint i = 0; i < variant->flags->len; i++)
        json_array_append_new(description, json_string(variant->flags->pdata[i]));
    g_autofree char *text = json_dumps(description, JSON_SORT_KEYS);
    add_bytes(checksum, text, strlen(text));
    add_bytes(checksum, variant->source, strlen(variant->source));
    if (!add_headers(checksum, variant, err))
        return false;
    g_strlcpy(variant->hash, g_checksum_get_string(checksum), sizeof variant->hash);
    return true;
}
