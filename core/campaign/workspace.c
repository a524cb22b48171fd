#include "campaign/workspace.h"
#include "base/embed.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "campaign/guide.h"
#include "campaign/history.h"
#include "report/table.h"
#include "spec/text.h"
#include <errno.h>
#include <stdio.h>

EMBED(agents_text, "core/campaign/texts/agents.md");
EMBED(notes_text, "core/campaign/texts/notes.md");
EMBED(iterations_text, "core/campaign/texts/iterations.md");

enum { SHOWN_ROUNDS = 5 };

static json_t *instructions(const struct workspace_plan *plan)
{
    const json_t *cases = entry_get(plan->frozen->terms, "cases");
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        g_autofree char *one = charter_case_text(json_array_get(cases, i));
        g_string_append_printf(list, "- `%s`\n", one);
    }
    g_autofree char *skills = guide_list_skills(plan->guide);
    json_auto_t *values = json_pack("{ss ss ss}", "op", entry_text(plan->frozen->terms, "op"),
                                    "cases", list->str, "skills", skills);
    g_autofree char *text = guide_fill(agents_text, values);
    return json_string(text);
}

static bool add_history(json_t *files, const archive *history, ako_error *err)
{
    g_autofree char *summary = history_markdown(history);
    json_object_set_new(files, "ARCHIVE.md", json_string(summary));
    json_auto_t *ranking = history ? archive_ranking(history) : NULL;
    for (size_t i = 0; i < MIN(json_array_size(ranking), SHOWN_ROUNDS); i++) {
        int round = event_round(json_array_get(ranking, i));
        g_autofree char *folder = g_strdup_printf("archive/%d", round);
        json_auto_t *bundle = round ? archive_bundle(history, round, err) : json_object();
        if (!bundle)
            return false;
        files_add(files, folder, bundle);
    }
    return true;
}

static json_t *frozen_files(const struct workspace_plan *plan)
{
    json_auto_t *terms = json_copy(plan->frozen->terms);
    json_object_del(terms, "model");
    json_object_set_new(terms, "device", json_string(plan->venue->device));
    for (char *const *launcher = plan->venue->launchers; launcher && *launcher; launcher++)
        json_array_append_new(entry_list(terms, "launchers"), json_string(*launcher));
    return charter_files(&(charter){terms, plan->frozen->spec, plan->frozen->baseline},
                         WORKSPACE_TERMS);
}

/* The first commit is ako's, whatever the user's settings, and whichever repository calls. */
static bool start_repository(const char *root)
{
    static const char script[] =
        "unset $(git rev-parse --local-env-vars) && git init -q && git add -A -f && "
        "git -c user.name=ako -c user.email= -c commit.gpgSign=false -c core.hooksPath=/dev/null "
        "commit -qm 'Start the workspace'";
    int status = 0;
    return g_spawn_sync(root, (char *[]){"/bin/sh", "-c", (char *)script, NULL}, NULL,
                        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL,
                        NULL, &status, NULL) &&
           status == 0;
}

bool workspace_create(const char *root, const struct workspace_plan *plan, ako_error *err)
{
    json_auto_t *files = frozen_files(plan);
    json_object_update_new(files,
                           json_pack("{so ss ss ss ss}", "AGENTS.md", instructions(plan),
                                     "NOTES.md", notes_text, "ITERATIONS.md", iterations_text,
                                     ".gitignore", ".ako*\n", "variant/.gitkeep", ""));
    files_add(files, "variant", plan->start);
    json_object_update(files, (json_t *)plan->guide);
    if (!add_history(files, plan->history, err) || !files_create(root, files, err))
        return false;
    if (!start_repository(root) && plan->venue->notice)
        plan->venue->notice("git is missing or failed, so the workspace is a plain folder");
    return true;
}

char *workspace_find(void)
{
    for (g_autofree char *folder = file_resolve("."); strlen(folder) > 1;
         *(strrchr(folder, '/') ?: folder) = '\0') {
        g_autofree char *path = g_build_filename(folder, WORKSPACE_TERMS, NULL),
                        *rows = g_build_filename(folder, "ITERATIONS.md", NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS) && g_file_test(rows, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

bool workspace_check_frozen(const char *root, const charter *frozen, ako_error *err)
{
    g_auto(charter) found = {0};
    bool is_same = !g_file_test(root, G_FILE_TEST_IS_SYMLINK) &&
                   charter_read(&found, root, WORKSPACE_TERMS, NULL);
    for (const char *const *key = WORDS("frozen", "cases", "timing", "deterministic"); *key; key++)
        is_same &= json_equal(entry_get(found.terms, *key), entry_get(frozen->terms, *key));
    return is_same ||
           fail(err, AKO_CHECK_FAILED,
                "spec.yaml, baseline/ or " WORKSPACE_TERMS " was edited, and they are frozen");
}

static bool is_own_folder(const char *label)
{
    return g_strv_contains(WORDS("baseline", "variant"), label);
}

static bool check_spelling(const char *label, ako_error *err)
{
    return g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}\\z", label, G_REGEX_RAW, 0) ||
           fail(err, AKO_BAD_INPUT,
                "'%.80s' is no label; use up to 64 letters, digits and _ . + -, as in wide-loads",
                label);
}

static bool has_snapshot(const char *root, const char *label)
{
    g_autofree char *path = g_build_filename(root, "trajectory", label, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

json_t *workspace_bundle(const char *root, const char *label, ako_error *err)
{
    if (is_own_folder(label))
        return bundle_read(root, label, err);
    if (!check_spelling(label, err))
        return NULL;
    g_autofree char *folder = g_build_filename("trajectory", label, "variant", NULL);
    if (has_snapshot(root, label))
        return bundle_read(root, folder, err);
    error_set(err, AKO_BAD_INPUT, "trajectory/ has no snapshot named '%s'", label);
    return NULL;
}

bool workspace_check_label(const char *root, const char *label, ako_error *err)
{
    return check_spelling(label, err) &&
           ((!is_own_folder(label) && !has_snapshot(root, label)) ||
            fail(err, AKO_BAD_INPUT, "the label '%s' is taken; choose another", label));
}

static bool append_row(const char *root, const char *label, const json_t *judgement,
                       const char *note, ako_error *err)
{
    const char *reason = entry_text(judgement, "reason");
    g_autofree char *score = score_words(judgement),
                    *first = g_strndup(reason, strcspn(reason, "\n")),
                    *path = g_build_filename(root, "ITERATIONS.md", NULL),
                    *remark = g_utf8_make_valid(note ? note : "", -1);
    g_autoptr(GString) row = g_string_new(NULL);
    g_string_printf(row, "| %s | %s | ", label, score_passed(judgement) ? score : "void");
    text_append_markdown(row, score_passed(judgement) ? "passed" : first);
    g_string_append(row, " | ");
    text_append_markdown(row, remark);
    FILE *file = fopen(path, "a");
    bool written = file && fprintf(file, "%s |\n", row->str) > 0;
    return (file && fclose(file) == 0 && written) ||
           fail(err, AKO_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno));
}

bool workspace_record(const char *root, const char *label, const json_t *bundle,
                      const json_t *judgement, const char *note, ako_error *err)
{
    g_autofree char *folder = g_build_filename(root, "trajectory", label, NULL),
                    *text = json_dumps(judgement, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_auto_t *files = json_pack("{ss+}", "result.json", text, "\n");
    files_add(files, "variant", bundle);
    return files_create(folder, files, err) && append_row(root, label, judgement, note, err);
}
