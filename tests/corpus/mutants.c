/* Measures how many one-token changes to right kernels `ako check` rejects, and how many allclose
 * does. scripts/mutants builds and runs this; docs/contract.md has the method. */
#include "compile/compile.h"
#include "spec/spec.h"
#include "tests/support/corpus.h"
#include "tests/support/mutation.h"
#include <glib/gstdio.h>

struct study {
    struct corpus_run run;
    int wanted; /* mutants of each kernel */
    const char *folder;
    struct compiler *compiler;
    char *harmless; /* the text of harmless.txt */
    int uncompiled, same_binary, excused, harmful, rejected, allclose_rejected;
};

/* One candidate of one variant, at one shape. */
struct subject {
    const char *section, *path, *params_text;
    struct spec *spec;
    const struct signature *signature;
    struct call call;
    json_t *params;
};

static void require(bool ok, const ako_error *err)
{
    if (ok)
        return;
    g_printerr("%s\n", err->message);
    exit(err->status);
}

static char *flag_value(const char *section, const char *flag)
{
    const char *value = strstr(section, flag) + strlen(flag) + 1;
    return g_strndup(value, strcspn(value, " "));
}

static void subject_load(struct subject *subject)
{
    g_autofree char *op = corpus_spec(subject->section);
    g_autofree char *dtype_name = flag_value(subject->section, "--dtype");
    g_autofree char *shape = flag_value(subject->section, "--shape");
    json_auto_t *shapes = json_array();
    enum dtype dtype = DTYPE_FP32;
    ako_error err;
    subject->spec = spec_load(op, (const char *[]){subject->path, NULL}, &err);
    require(subject->spec && dtype_parse(dtype_name, &dtype, &err) &&
                spec_parse_shape(subject->spec, shape, shapes, &err),
            &err);
    subject->signature = subject->spec->signatures[dtype];
    require(call_from_json(subject->signature, json_array_get(shapes, 0), &subject->call, &err),
            &err);
    subject->params = json_object();
    g_auto(GStrv) words = g_strsplit_set(subject->params_text, ",=", -1);
    for (char **word = words; *word; word += 2)
        json_object_set_new(subject->params, word[0],
                            json_loads(word[1], JSON_DECODE_ANY, NULL) ?: json_string(word[1]));
}

/* Writes a mutant to `path`. Returns its binary's hash, or NULL if it does not compile. */
static char *binary_of(struct study *study, const struct subject *subject,
                       const struct mutant *mutant, const char *path)
{
    ako_error err;
    enum build_outcome outcome = BUILD_ERROR;
    g_file_set_contents(path, mutant->source, -1, NULL);
    struct variant *variant = variant_load(subject->spec, path, &err);
    require(variant, &err);
    struct build *build = compiler_submit(study->compiler, variant, subject->params,
                                          subject->signature, &subject->call);
    require(build_wait(build, &outcome, &err), &err);
    json_auto_t *plan = outcome == BUILD_OK ? build_plan(build) : NULL;
    variant_free(variant);
    return g_strdup(json_string_value(json_object_get(plan, "binary")));
}

/* Flags that select the unchanged kernel and the first mutants with a binary of their own. Each is
 * named by its place in `mutants`. */
static char **select_mutants(struct study *study, const struct subject *subject,
                             const GPtrArray *mutants)
{
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    g_autoptr(GHashTable) binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < mutants->len && (int)g_hash_table_size(binaries) <= study->wanted; i++) {
        g_autofree char *path = g_strdup_printf("%s/m%u.cu", study->folder, i);
        g_autofree char *only =
            g_strdup_printf("m%u%s%s", i, *subject->params_text ? ":" : "", subject->params_text);
        char *binary = binary_of(study, subject, mutants->pdata[i], path);
        if (!binary)
            study->uncompiled++;
        else if (!g_hash_table_add(binaries, binary))
            study->same_binary++;
        else
            g_strv_builder_add_many(flags, "--variant", path, "--only", only, NULL);
    }
    return g_strv_builder_end(flags);
}

static void count(struct study *study, const struct subject *subject, const struct mutant *mutant,
                  const json_t *candidate)
{
    const char *verdict = json_string_value(json_object_get(candidate, "verdict"));
    const char *reason = json_string_value(json_object_get(candidate, "reason"));
    bool survived = g_str_equal(verdict, "ok") || g_str_equal(verdict, "skipped");
    g_autofree char *name = g_strdup_printf("\n%s: %s\n", subject->path, mutant->line);
    bool listed = strstr(study->harmless, name);
    study->excused += survived && listed;
    study->harmful += !survived || !listed;
    study->rejected += !survived;
    study->allclose_rejected += !survived && !json_is_true(json_object_get(candidate, "allclose"));
    if (survived)
        g_print("%s %s", listed ? "harmless" : "SURVIVED", name + 1);
    else
        g_printerr("%s %s    %.200s\n", listed ? "LISTED AS HARMLESS, BUT REJECTED" : verdict,
                   name + 1, reason);
}

static void study_subject(struct study *study, struct subject *subject)
{
    subject_load(subject);
    g_autoptr(GPtrArray) mutants = mutation_list(subject->path, study->run.seed);
    g_auto(GStrv) flags = select_mutants(study, subject, mutants);
    json_auto_t *candidates = corpus_candidates(subject->section, &study->run, flags);
    bool original_passes = false;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        const char *name = json_string_value(json_object_get(candidate, "variant"));
        if (g_str_equal(name, "m0"))
            original_passes =
                g_str_equal(json_string_value(json_object_get(candidate, "verdict")), "ok");
        else if (name[0] == 'm')
            count(study, subject, mutants->pdata[g_ascii_strtoull(name + 1, NULL, 10)], candidate);
    }
    ako_error err;
    error_set(&err, AKO_CHECK_FAILED, "[%s]: %s does not pass unchanged", subject->section,
              subject->path);
    require(original_passes, &err);
    json_decref(subject->params);
    spec_free(subject->spec);
}

static void study_subjects(struct study *study, const char *only)
{
    g_autoptr(GKeyFile) subjects = corpus_load("mutants.ini");
    g_auto(GStrv) sections = g_key_file_get_groups(subjects, NULL);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) paths = g_key_file_get_keys(subjects, *section, NULL, NULL);
        for (char **path = paths; *path; path++) {
            g_autofree char *params = g_key_file_get_value(subjects, *section, *path, NULL);
            if (strstr(*path, only))
                study_subject(study, &(struct subject){*section, *path, .params_text = params});
        }
    }
}

static void report(const struct study *study)
{
    g_print("left out: %d that do not compile, %d whose binary is not new\n", study->uncompiled,
            study->same_binary);
    g_print("checked: %d, of which %d survive and are listed as harmless\n",
            study->harmful + study->excused, study->excused);
    g_print("of the other %d, ako rejects %d (%.1f%%) and allclose %d (%.1f%%)\n", study->harmful,
            study->rejected, 100.0 * study->rejected / study->harmful, study->allclose_rejected,
            100.0 * study->allclose_rejected / study->harmful);
}

int main(int argc, char **argv)
{
    g_autofree char *device_name = NULL, *only = NULL;
    struct study study = {.run.seed = 1, .wanted = 20};
    const GOptionEntry entries[] = {
        {"device", 0, 0, G_OPTION_ARG_STRING, &device_name, "cuda (the default) or cpu", "NAME"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &study.run.seed, "Draws mutants and inputs (1)", "N"},
        {"each", 0, 0, G_OPTION_ARG_INT, &study.wanted, "Mutants of each kernel (20)", "N"},
        {"kernel", 0, 0, G_OPTION_ARG_STRING, &only, "Only paths that hold this text", "TEXT"},
        {0},
    };
    corpus_parse_options(entries, argc, argv);
    ako_error err;
    study.run.device = device_name ?: "cuda";
    struct device *device = device_open(study.run.device, &err);
    require(device && (study.compiler = compiler_open(&device->info, &err)), &err);
    study.folder = "build/mutants";
    g_mkdir_with_parents(study.folder, 0777);
    g_file_get_contents("tests/corpus/harmless.txt", &study.harmless, NULL, NULL);
    study_subjects(&study, only ?: "");
    report(&study);
    g_free(study.harmless);
    compiler_close(study.compiler);
    device->ops->close(device);
    return study.rejected < 0.99 * study.harmful;
}
