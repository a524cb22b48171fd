#include "campaign/guide.h"
#include "base/embed.h"
#include "base/paths.h"
#include "cache/entry.h"

EMBED(method_text, "core/campaign/texts/method.md");

enum { MAX_GUIDE_BYTES = 16384 };

/* A value from a skill's front matter, or NULL. */
static char *front_matter(const char *text, const char *key)
{
    g_autofree char *pattern =
        g_strdup_printf("\\A---[ \\t]*\\n(?:(?!---).*\\n)*?%s:[ \\t]*(?:[>|][+-]?\\n[ "
                        "\\t]+)?(\\S.*)\\n(?:.*\\n)*?---",
                        key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool check_skill(const char *path, const char *text, ako_error *err)
{
    g_autofree char *name = front_matter(text, "name"),
                    *description = front_matter(text, "description");
    return (name && description) ||
           fail(err, AKO_BAD_INPUT,
                "%s must open with 'name:' and 'description:' between two lines of ---", path);
}

bool guide_check_file(const char *name, const char *text, ako_error *err)
{
    bool is_skill =
        g_regex_match_simple("^skills/[\\w-]{1,64}/SKILL\\.md\\z", name, G_REGEX_RAW, 0);
    if (!is_skill && !g_str_equal(name, "prompt.md"))
        return fail(err, AKO_BAD_INPUT,
                    "%.100s is frozen; only prompt.md and skills/NAME/SKILL.md can change", name);
    if (text && strlen(text) > MAX_GUIDE_BYTES)
        return fail(err, AKO_BAD_INPUT, "%s is longer than %d bytes", name, MAX_GUIDE_BYTES);
    return !text || !is_skill || check_skill(name, text, err);
}

static bool add_skills(json_t *guide, const char *root, ako_error *err)
{
    g_autoptr(GDir) dir = g_dir_open(root, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *folder = g_build_filename(root, name, NULL),
                        *path = g_build_filename(folder, "SKILL.md", NULL),
                        *place = g_build_filename("skills", name, NULL);
        if (*name == '.' || !g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        json_auto_t *files = files_read(folder, "", "\\.(md|txt|cu|cuh|h|py|sh|json|yaml)$", err);
        if (!files)
            return fail_within(err, "%s: ", folder);
        if (!check_skill(path, json_string_value(json_object_get(files, "SKILL.md")) ?: "", err))
            return false;
        files_add(guide, place, files);
    }
    return true;
}

json_t *guide_load(ako_error *err)
{
    json_auto_t *guide = json_pack("{ss}", "prompt.md", method_text);
    g_autofree char *shipped = paths_shipped("skills"), *own = paths_home("skills");
    return add_skills(guide, shipped, err) && add_skills(guide, own, err) ? json_incref(guide)
                                                                          : NULL;
}

static bool stands(const archive *history, const json_t *event)
{
    return event_is(event, "evolve") && !archive_event(history, "revert", event_round(event));
}

json_t *guide_evolved(const json_t *base, const archive *history)
{
    json_t *guide = json_copy((json_t *)base);
    for (size_t i = 0; history && i < json_array_size(history->events); i++) {
        const json_t *event = json_array_get(history->events, i);
        files_each (stands(history, event) ? entry_get(event, "changes") : NULL, name, text) {
            if (!guide_check_file(name, text, NULL))
                continue;
            if (text)
                json_object_set_new(guide, name, json_string(text));
            else
                json_object_del(guide, name);
        }
    }
    return guide;
}

char *guide_list_skills(const json_t *guide)
{
    GString *list = g_string_new(NULL);
    files_each (guide, name, text) {
        g_autofree char *description =
            g_str_has_suffix(name, "/SKILL.md") ? front_matter(text, "description") : NULL;
        if (description)
            g_string_append_printf(list, "- `%s`: %s\n", name, description);
    }
    return g_string_free(list, false);
}

int guide_find_overlap(const archive *history, const json_t *since, const json_t *changes)
{
    for (size_t i = json_array_size(history->events); i-- > 0;) {
        const json_t *event = json_array_get(history->events, i);
        if (event == since)
            break;
        files_each (stands(history, event) ? entry_get(event, "changes") : NULL, name, text)
            if (json_object_get(changes, name))
                return event_round(event);
    }
    return 0;
}

bool guide_revert(archive *history, int round, ako_error *err)
{
    const json_t *event = archive_event(history, "evolve", round);
    if (!stands(history, event))
        return fail(err, AKO_BAD_INPUT, "no change of round %d stands; %s/ARCHIVE.md lists them",
                    round, history->root);
    int later = guide_find_overlap(history, event, entry_get(event, "changes"));
    if (later)
        return fail(err, AKO_BAD_INPUT, "round %d changed the same file since; revert that first",
                    later);
    return archive_record(history, "revert", round, "the user took the change back", NULL, err);
}

static gboolean fill_one(const GMatchInfo *match, GString *out, void *values)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_string_append(out, entry_text(values, name));
    return false;
}

char *guide_fill(const char *text, const json_t *values)
{
    g_autoptr(GRegex) place = g_regex_new("\\{([a-z_]+)\\}", 0, 0, NULL);
    return g_regex_replace_eval(place, text, -1, 0, 0, fill_one, (void *)values, NULL);
}
