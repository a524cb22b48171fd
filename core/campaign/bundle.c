#include "campaign/bundle.h"
#include "base/paths.h"
#include "spec/text.h"

/* No part starts with a dot, so a name cannot climb out of its folder. */
#define PLAIN_NAME "[\\w+-][\\w.+-]*+(?:/[\\w+-][\\w.+-]*+)*+"

/* Each way to spell a directive that reads a file, or to hide which directive it is. The groups
 * are set for the one permitted form. */
static const char DIRECTIVE[] =
    "(?:#|%:)[^\\S\\n]*+(?:include[ \\t]*+(?:\"(" PLAIN_NAME ")\"|<(" PLAIN_NAME ")>)"
    "|/\\*|(?:include(?:_next)?|import|embed)\\b)[^\\n]{0,80}"
    "|\\?\\?[=/]|\\.incbin|__has_(?:include|embed)\\w*+(?![ \\t]*+\\([ \\t]*+<" PLAIN_NAME ">)";

bool bundle_is_variant(const char *name)
{
    return g_str_has_suffix(name, ".cu") && !strchr(name, '/');
}

static char *without_splices(const char *text)
{
    g_autoptr(GRegex) splice = g_regex_new("\\\\[^\\S\\n]*+\\n", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(splice, text, -1, 0, "", 0, NULL);
}

/* Whether the bundle has the header, once a shipped one of that name is copied in. */
static bool supply(json_t *bundle, const char *includer, const char *header)
{
    g_autofree char *folder = g_path_get_dirname(includer), *shipped = paths_shipped("variants");
    g_autofree char *beside =
        g_str_equal(folder, ".") ? g_strdup(header) : g_build_filename(folder, header, NULL);
    if (json_object_get(bundle, beside) || json_object_get(bundle, header))
        return true;
    for (const char *const *name = WORDS(beside, header); *name; name++) {
        g_autofree char *path = g_build_filename(shipped, *name, NULL);
        g_autofree char *text = text_read(path, MAX_FILE_MIB, NULL);
        if (text)
            return json_object_set_new(bundle, *name, json_string(text)) == 0;
    }
    return false;
}

static bool check_directive(json_t *bundle, const char *name, const GMatchInfo *match,
                            ako_error *err)
{
    g_autofree char *found = g_match_info_fetch(match, 0), *words = g_utf8_make_valid(found, -1),
                    *quoted = g_match_info_fetch(match, 1), *angled = g_match_info_fetch(match, 2);
    bool is_quoted = quoted && *quoted;
    const char *header = is_quoted ? quoted : angled;
    if (!header || !*header)
        return fail(err, AKO_BAD_INPUT,
                    "%s: '%s' could reach outside the variant's folder; write #include \"NAME\" "
                    "with no macro, no '..' and no leading '/'",
                    name, words);
    if (g_str_has_suffix(header, ".cu"))
        return fail(err, AKO_BAD_INPUT, "%s includes %s; move what they share to a .cuh", name,
                    header);
    return supply(bundle, name, header) || !is_quoted ||
           fail(err, AKO_BAD_INPUT,
                "%s includes \"%s\", which is not among its .cuh, .h, .hpp, .inc or .inl files; "
                "copy it in, or write <%s> for one of the toolkit's",
                name, header, header);
}

static bool check_source(json_t *bundle, const char *name, const char *text, ako_error *err)
{
    g_autoptr(GRegex) directive = g_regex_new(DIRECTIVE, G_REGEX_RAW, 0, NULL);
    g_autofree char *joined = without_splices(text);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    g_regex_match_full(directive, joined, -1, 0, 0, &match, &error);
    for (; !error && g_match_info_matches(match); g_match_info_next(match, &error))
        if (!check_directive(bundle, name, match, err))
            return false;
    return !error || fail(err, AKO_BAD_INPUT, "%s: its directives cannot be read", name);
}

static bool check_name(const char *name, ako_error *err)
{
    return (strlen(name) <= 200 && g_regex_match_simple("^[^/]+(/[^/]+){0,4}$", name, 0, 0)) ||
           fail(err, AKO_BAD_INPUT, "%.200s: a path may have 200 bytes and four folders", name);
}

/* Headers that are copied in come last, so they are checked in their turn. */
static json_t *seal(json_t *bundle, ako_error *err)
{
    size_t variants = 0, bytes = 0;
    files_each (bundle, name, text) {
        variants += bundle_is_variant(name);
        bytes += strlen(text);
        if (!check_name(name, err) || !check_source(bundle, name, text, err))
            return NULL;
    }
    /* An archive's round, which has logs as well, must fit in a set. */
    if (variants <= MAX_BUNDLE_VARIANTS && bytes <= MAX_SET_MIB << 19 &&
        json_object_size(bundle) <= MAX_SET_FILES / 2)
        return json_incref(bundle);
    error_set(err, AKO_BAD_INPUT, "the sources pass a limit: %d variants, %d files or %d MiB",
              MAX_BUNDLE_VARIANTS, MAX_SET_FILES / 2, MAX_SET_MIB / 2);
    return NULL;
}

json_t *bundle_read(const char *root, const char *folder, ako_error *err)
{
    json_auto_t *files = files_read(root, folder, BUNDLE_SOURCES, err);
    return files ? seal(files, err) : NULL;
}

static bool add_source(json_t *bundle, const char *name, const char *text, ako_error *err)
{
    json_auto_t *source = json_string(text);
    const json_t *earlier = json_object_get(bundle, name);
    if (earlier && !json_equal(earlier, source))
        return fail(err, AKO_BAD_INPUT, "two different files would be named %s; rename one", name);
    return json_object_set(bundle, name, source) == 0;
}

/* A header goes by its path from the first folder that holds it. Those that are reached through the
 * shipped folder are left for `seal`. */
static bool add_header(json_t *bundle, const struct variant *variant, const char *path,
                       ako_error *err)
{
    for (guint i = 0; i + 1 < variant->include_folders->len; i++) {
        g_autofree char *folder = g_strconcat(variant->include_folders->pdata[i], "/", NULL);
        if (!g_str_has_prefix(path, folder) || strstr(path + strlen(folder) - 1, "/."))
            continue;
        const char *name = path + strlen(folder);
        if (!g_regex_match_simple(BUNDLE_SOURCES, name, 0, 0))
            return true;
        g_autofree char *text = text_read(path, MAX_FILE_MIB, err);
        return text && add_source(bundle, name, text, err);
    }
    return true;
}

static bool add_variant(json_t *bundle, const struct variant *variant, ako_error *err)
{
    if (variant->is_inline)
        return fail(err, AKO_BAD_INPUT,
                    "%s is described in the spec and cannot be copied; name files that have a "
                    "'/* ako' header with --variant",
                    variant->name);
    /* Its folders' headers now lie beside it. */
    g_autoptr(GRegex) key =
        g_regex_new("^include:.*\\n(?:[ \\t]*-.*\\n)*", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *name = g_strconcat(variant->name, ".cu", NULL),
                    *text = g_regex_replace_literal(key, variant->source, -1, 0, "", 0, NULL);
    if (!add_source(bundle, name, variant->include_folders->len > 2 ? text : variant->source, err))
        return false;
    for (guint i = 0; i < variant->headers->len; i++)
        if (!add_header(bundle, variant, variant->headers->pdata[i], err))
            return false;
    return true;
}

json_t *bundle_of_spec(const struct spec *spec, ako_error *err)
{
    json_auto_t *bundle = json_object();
    for (guint i = 0; i < spec->variants->len; i++)
        if (!add_variant(bundle, spec->variants->pdata[i], err))
            return NULL;
    return seal(bundle, err);
}

bool bundle_check_flags(const struct variant *variant, ako_error *err)
{
    static const char harmless[] =
        "^(-[DU](?!AKO_)\\w+(=[^\\n\\\\]*)?|--?(use_fast_math|restrict|lineinfo|generate-line-info|"
        "extra-device-vectorization|device-int128|"
        "(std|fmad|ftz|prec-div|prec-sqrt|maxrregcount)=[\\w+]+|"
        "(Xptxas|ptxas-options)=(-O\\d|--?(dlcm|dscm|register-usage-level|maxrregcount)=\\w+)))$";
    /* Its own folder and the shipped one are always there. */
    if (variant->include_folders->len > 2)
        return fail(err, AKO_BAD_INPUT,
                    "%s: 'include' could reach outside its folder; put the headers beside it",
                    variant->path);
    for (guint i = 0; i < variant->flags->len; i++)
        if (!g_regex_match_simple(harmless, variant->flags->pdata[i], G_REGEX_DOLLAR_ENDONLY, 0))
            return fail(err, AKO_BAD_INPUT,
                        "%s: the flag '%s' is not allowed here; -D, -U, --use_fast_math, --std, "
                        "--fmad, --ftz, --prec-* and --maxrregcount are",
                        variant->path, (char *)variant->flags->pdata[i]);
    return true;
}

/* A NULL `side` takes the label off. */
json_t *bundle_label(const json_t *bundle, const char *side)
{
    json_t *renamed = json_object();
    files_each (bundle, name, text) {
        g_autofree char *other = !bundle_is_variant(name) ? g_strdup(name)
                                 : side                   ? g_strjoin(".", side, name, NULL)
                                                          : g_strdup(strchr(name, '.') + 1);
        json_object_set_new(renamed, other, json_string(text));
    }
    return renamed;
}

json_t *bundle_unlabel(const json_t *labelled)
{
    return bundle_label(labelled, NULL);
}
