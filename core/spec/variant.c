/* Variants from files and from inline entries. */
#include "base/paths.h"
#include "spec/reader.h"

void variant_free(struct variant *variant)
{
    if (!variant)
        return;
    g_free(variant->name);
    g_free(variant->path);
    g_free(variant->source);
    json_decref(variant->params);
    json_decref(variant->launch);
    g_ptr_array_unref(variant->include_folders);
    g_ptr_array_unref(variant->flags);
    g_clear_pointer(&variant->headers, g_ptr_array_unref);
    g_clear_pointer(&variant->header_hashes, g_ptr_array_unref);
    g_free(variant);
}

int64_t variant_candidate_count(const struct variant *variant)
{
    int64_t count = 1;
    const char *name;
    json_t *values;
    json_object_foreach(variant->params, name, values) count *= (int64_t)json_array_size(values);
    return count;
}

static bool check_name(const char *name, ako_error *err)
{
    if (!*name || !g_utf8_validate(name, -1, NULL) ||
        g_regex_match_simple("[[:cntrl:]/]", name, 0, 0))
        return fail(err, AKO_BAD_INPUT, "a variant's name must be printable UTF-8 without '/'");
    if (g_str_equal(name, "reference"))
        return fail(err, AKO_BAD_INPUT,
                    "'reference' names the candidate made from the spec; rename this variant");
    return true;
}

/* A variant with its source, and nothing of its description. A NULL `name` takes the file's. */
static struct variant *open_source(const char *path, const char *name, ako_error *err)
{
    g_autoptr(variant_t) variant = g_new0(struct variant, 1);
    variant->path = text_absolute_path(path);
    variant->name = name ? g_strdup(name) : g_path_get_basename(path);
    if (!name && g_str_has_suffix(variant->name, ".cu"))
        *strrchr(variant->name, '.') = '\0';
    variant->params = json_object();
    variant->launch = json_object();
    variant->flags = g_ptr_array_new_with_free_func(g_free);
    variant->headers = g_ptr_array_new_with_free_func(g_free);
    variant->header_hashes = g_ptr_array_new_with_free_func(g_free);
    variant->include_folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(variant->include_folders, g_path_get_dirname(variant->path));
    if (!check_name(variant->name, err)) {
        error_prefix(err, "%s: ", path);
        return NULL;
    }
    variant->source = text_read(path, MAX_SOURCE_MIB, err);
    return variant->source ? g_steal_pointer(&variant) : NULL;
}

static bool describe(const struct spec *spec, const struct node *map, struct variant *variant,
                     ako_error *err)
{
    if (!read_description(spec, map, variant, err))
        return false;
    g_ptr_array_add(variant->include_folders, paths_shipped("variants"));
    return variant_hash(variant, err);
}

/* What follows the word in a comment that opens with "ako" alone or with a key; else NULL. */
static const char *after_marker(const char *comment)
{
    comment += strspn(comment, " \t");
    if (!g_str_has_prefix(comment, "ako") || !g_ascii_isspace(comment[3]))
        return NULL;
    const char *rest = comment + 3 + strspn(comment + 3, " \t");
    bool is_yaml = strchr("\n{#", *rest) || rest[strspn(rest, G_CSET_a_2_z)] == ':';
    return is_yaml ? rest : NULL;
}

/* Where the header's YAML starts, or NULL. */
static const char *find_header(const char *source)
{
    for (const char *c = source; c && (c = strchr(c, '/'));) {
        if (c[1] == '*' && after_marker(c + 2))
            return after_marker(c + 2);
        const char *closer = c[1] == '*' ? "*/" : c[1] == '/' ? "\n" : NULL;
        if (!closer)
            c++;
        else if ((c = strstr(c + 2, closer)))
            c += strlen(closer);
    }
    return NULL;
}

static struct document *parse_header(const char *source, const char *path, ako_error *err)
{
    const char *start = find_header(source), *end = start ? strstr(start, "*/") : NULL;
    int line = start ? text_line(source, start) : 1;
    if (!end || end - start > MAX_DOCUMENT_MIB << 20) {
        error_set(err, AKO_BAD_INPUT, "%s:%d: %s", path, line,
                  start
                      ? "the '/* ako' comment must end, with '*/', within 1 MiB"
                      : "no '/* ako' comment with grid, block and args; add one ('ako new' writes "
                        "an example), or describe the file under the spec's 'variants'");
        return NULL;
    }
    g_autofree char *text = g_strchomp(g_strndup(start, end - start));
    /* Editors start each line of a C comment with a star. */
    g_autoptr(GRegex) star = g_regex_new("(?<=\\n)[ \\t]*\\*(?: |(?=\\n)|$)", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(star, text, -1, 0, "", 0, NULL);
    return document_parse(bare, path, line, err);
}

struct variant *variant_load(const struct spec *spec, const char *path, ako_error *err)
{
    g_autoptr(variant_t) variant = open_source(path, NULL, err);
    g_autoptr(document_t) header = variant ? parse_header(variant->source, path, err) : NULL;
    return header && describe(spec, header->root, variant, err) ? g_steal_pointer(&variant) : NULL;
}

struct variant *variant_load_inline(const struct spec *spec, const struct node *entry,
                                    ako_error *err)
{
    const struct node *source;
    const char *name = NULL;
    g_autofree char *path = NULL;
    if (!node_need(entry, "source", "kernel.cu", &source, err) || !node_path(source, &path, err) ||
        (node_get(entry, "name") && !node_text(node_get(entry, "name"), &name, err)))
        return NULL;
    g_autoptr(variant_t) variant = open_source(path, name, err);
    if (!variant) {
        (void)fail_in(err, entry);
        return NULL;
    }
    variant->is_inline = true;
    return describe(spec, entry, variant, err) ? g_steal_pointer(&variant) : NULL;
}
