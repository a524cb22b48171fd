#include "corpus.h"
#include "base/paths.h"
#include "sandbox.h"

GKeyFile *corpus_load(const char *name)
{
    g_autofree char *path = g_build_filename("tests/corpus", name, NULL);
    g_autoptr(GError) error = NULL;
    GKeyFile *file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, &error)) {
        g_printerr("%s: %s; run this from the repository's root\n", path, error->message);
        exit(2);
    }
    return file;
}

static char **op_among(char **words)
{
    while (strchr(*words, '='))
        words++;
    return words;
}

/* `name` and `suffix`, in the folder of a section's op. */
static char *corpus_path(const char *section, const char *name, const char *suffix)
{
    g_auto(GStrv) words = g_strsplit(section, " ", -1);
    return g_strdup_printf("tests/corpus/%s/%s%s", *op_among(words), name, suffix);
}

char *corpus_spec(const char *section)
{
    g_auto(GStrv) words = g_strsplit(section, " ", -1);
    g_autofree char *own = corpus_path(section, "op", ".yaml");
    return g_strdup(g_file_test(own, G_FILE_TEST_EXISTS) ? own : *op_among(words));
}

/* Writes a copy of the section's spec whose reference is in PyTorch. The caller g_frees its path. */
static char *pytorch_twin(const char *section)
{
    g_autofree char *op = corpus_spec(section), *text = NULL;
    g_autofree char *path = strchr(op, '/') ? g_strdup(op) : g_strdup_printf("specs/%s.yaml", op);
    g_autofree char *file = corpus_path(section, "reference", ".py");
    g_autofree char *absolute = g_canonicalize_filename(file, NULL), *home = paths_home("");
    g_autofree char *line = g_strdup_printf("reference: {python: \"%s\"}\n", absolute);
    g_autoptr(GRegex) block = g_regex_new("reference: \\|\n( .*\n)+", 0, 0, NULL);
    g_file_get_contents(path, &text, NULL, NULL);
    g_autofree char *changed = g_regex_replace_literal(block, text, -1, 0, line, 0, NULL);
    g_autoptr(GString) plain = g_string_new(changed);
    g_string_replace(plain, ", partly_used: true", "", 0);
    char *twin = paths_home("twin.yaml");
    g_mkdir_with_parents(home, 0777);
    g_file_set_contents(twin, plain->str, -1, NULL);
    return twin;
}

json_t *corpus_candidates(const char *section, const struct corpus_run *run, char **more)
{
    g_auto(GStrv) words = g_strsplit(section, " ", -1);
    g_autofree char *program = paths_program(),
                    *spec = run->pytorch ? pytorch_twin(section) : corpus_spec(section);
    g_autofree char *seed = g_strdup_printf("%d", run->seed), *out = NULL, *progress = NULL;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    char **op = op_among(words);
    g_strv_builder_add(command, "env");
    for (char **setting = words; setting < op; setting++)
        g_strv_builder_add(command, *setting);
    g_strv_builder_add_many(command, program, "check", spec, "--json", "--device", run->device,
                            "--seed", seed, NULL);
    g_strv_builder_addv(command, (const char **)op + 1);
    g_strv_builder_addv(command, (const char **)more);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &progress, NULL, NULL);
    json_auto_t *answer = json_loads(out ?: "", 0, NULL);
    json_t *candidates = NULL;
    if (json_unpack(answer, "{s[{sO}]}", "results", "candidates", &candidates) != 0) {
        g_printerr("[%s]: ako check gave no result\n%s", section, progress);
        exit(2);
    }
    return candidates;
}

/* "verdict[: reason]" for a line that applies to this run, or else NULL. */
static char *expectation(GKeyFile *cases, const char *section, const char *key,
                         const struct corpus_run *run)
{
    g_autofree char *value = g_key_file_get_value(cases, section, key, NULL);
    bool on_cpu = g_str_equal(run->device, "cpu");
    if (g_str_has_prefix(value, on_cpu ? "gpu " : "cpu "))
        return NULL;
    const char *verdict = value + (g_str_has_prefix(value, on_cpu ? "cpu " : "gpu ") ? 4 : 0);
    return run->right_only && !g_str_equal(verdict, "ok") ? NULL : g_strdup(verdict);
}

static void add_selection(GPtrArray *flags, const char *section, const char *key)
{
    g_auto(GStrv) parts = g_strsplit(key, ":", 2);
    g_autofree char *path = corpus_path(section, parts[0], ".cu");
    if (!g_ptr_array_find_with_equal_func(flags, path, g_str_equal, NULL)) {
        g_ptr_array_add(flags, g_strdup("--variant"));
        g_ptr_array_add(flags, g_strdup(path));
    }
    g_ptr_array_add(flags, g_strdup("--only"));
    g_ptr_array_add(flags, g_strjoinv(":FAULT=", parts));
}

/* "verdict: reason" for the candidate that `key` names. */
static char *outcome_of(const json_t *candidates, const char *key)
{
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const char *variant = "", *fault = NULL, *verdict = "", *reason = "";
        json_unpack(json_array_get(candidates, i), "{ss s?{s?s} ss s?s}", "variant", &variant,
                    "params", "FAULT", &fault, "verdict", &verdict, "reason", &reason);
        g_autofree char *name = g_strjoin(":", variant, fault, NULL);
        if (g_str_equal(name, key))
            return g_strdup_printf("%s: %s", verdict, reason);
    }
    return g_strdup("nothing");
}

static bool is_as_expected(const char *outcome, const char *expected)
{
    g_auto(GStrv) parts = g_strsplit(expected, ": ", 2);
    g_autofree char *pattern = g_strdup_printf("^(%s): .*(%s)", parts[0], parts[1] ?: "");
    return g_regex_match_simple(pattern, outcome, G_REGEX_DOTALL, 0);
}

static void count_escape(struct corpus_run *run, const char *section, const char *key,
                         const char *outcome)
{
    run->wrong++;
    if (!g_str_has_prefix(outcome, "ok"))
        return;
    run->escaped++;
    g_print("[%s] seed %d: %s escaped\n", section, run->seed, key);
}

void corpus_check(GKeyFile *cases, const char *section, struct corpus_run *run)
{
    g_auto(GStrv) keys = g_key_file_get_keys(cases, section, NULL, NULL);
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(g_free);
    for (char **key = keys; *key; key++) {
        g_autofree char *expected = expectation(cases, section, *key, run);
        if (expected)
            add_selection(flags, section, *key);
    }
    g_autofree char *function = corpus_path(section, "reference", ".py");
    if (flags->len == 0 || (run->pytorch && !g_file_test(function, G_FILE_TEST_EXISTS)))
        return;
    g_ptr_array_add(flags, NULL);
    json_auto_t *candidates = corpus_candidates(section, run, (char **)flags->pdata);
    for (char **key = keys; *key; key++) {
        g_autofree char *expected = expectation(cases, section, *key, run);
        g_autofree char *outcome = outcome_of(candidates, *key);
        run->checked += expected != NULL;
        if (expected && run->verbose)
            g_print("%s = %s\n", *key, outcome);
        if (expected && run->pytorch && !g_str_equal(expected, "ok")) {
            count_escape(run, section, *key, outcome);
            continue;
        }
        if (!expected || is_as_expected(outcome, expected))
            continue;
        run->mistaken++;
        g_print("[%s] seed %d: %s\n  expected %s\n  got %s\n", section, run->seed, *key, expected,
                outcome);
    }
}

struct section_test {
    GKeyFile *cases;
    const char *section, *device;
};

static void test_section(void **state)
{
    const struct section_test *test = *state;
    struct corpus_run run = {.device = test->device, .seed = 1};
    corpus_check(test->cases, test->section, &run);
    assert_int_equal(run.mistaken, 0);
    if (run.checked == 0)
        skip();
}

int corpus_test(const char *device, const char *pattern)
{
    cmocka_set_test_filter(pattern);
    g_autoptr(GKeyFile) cases = corpus_load("cases.ini");
    gsize count = 0;
    g_auto(GStrv) sections = g_key_file_get_groups(cases, &count);
    g_autofree struct section_test *states = g_new(struct section_test, count);
    g_autofree struct CMUnitTest *tests = g_new(struct CMUnitTest, count);
    for (gsize i = 0; i < count; i++) {
        states[i] = (struct section_test){cases, sections[i], device};
        tests[i] = (struct CMUnitTest){sections[i], test_section, .initial_state = &states[i]};
    }
    return _cmocka_run_group_tests("corpus", tests, count, sandbox_setup, sandbox_teardown);
}

void corpus_parse_options(const GOptionEntry *entries, int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1) {
        g_printerr("%s; see --help\n", error ? error->message : "too many arguments");
        exit(2);
    }
}
