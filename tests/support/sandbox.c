#include "tests/support/sandbox.h"
#include "base/paths.h"
#include <sys/wait.h>

static char *folder;
static GPtrArray *texts;
static json_t *documents;

static const char *keep(char *text)
{
    g_ptr_array_add(texts, text);
    return text;
}

int sandbox_setup(G_GNUC_UNUSED void **state)
{
    folder = g_dir_make_tmp("ako-test-XXXXXX", NULL);
    texts = g_ptr_array_new_with_free_func(g_free);
    documents = json_array();
    return folder && g_setenv("AKO_HOME", sandbox_path("home"), true) ? 0 : -1;
}

/* cmocka tears a group down even if its set-up failed, perhaps before there was a folder. */
int sandbox_teardown(G_GNUC_UNUSED void **state)
{
    if (!folder)
        return 0;
    const char *quoted = keep(g_shell_quote(folder));
    sandbox_run(0, keep(g_strdup_printf("chmod -R u+w %s && rm -r %s", quoted, quoted)));
    json_decref(documents);
    g_ptr_array_unref(texts);
    g_clear_pointer(&folder, g_free);
    return 0;
}

const char *sandbox_path(const char *name)
{
    return keep(g_build_filename(folder, name, NULL));
}

const char *sandbox_read(const char *name)
{
    char *text;
    assert_true(g_file_get_contents(sandbox_path(name), &text, NULL, NULL));
    return keep(text);
}

json_t *sandbox_read_json(const char *name)
{
    json_t *json = json_loads(sandbox_read(name), 0, NULL);
    assert_non_null(json);
    json_array_append_new(documents, json);
    return json;
}

void sandbox_write(const char *name, const char *text)
{
    assert_int_equal(g_mkdir_with_parents(keep(g_path_get_dirname(sandbox_path(name))), 0777), 0);
    assert_true(g_file_set_contents(sandbox_path(name), text, -1, NULL));
}

const char *sandbox_run(int status, const char *command)
{
    if (!folder)
        g_error("there is no sandbox in which to run '%s'", command);
    const char *programs = keep(g_path_get_dirname(keep(paths_program())));
    g_auto(GStrv) environment = g_environ_setenv(
        g_get_environ(), "PATH", keep(g_strjoin(":", programs, g_getenv("PATH"), NULL)), true);
    environment = g_environ_setenv(environment, "ROOT", keep(g_get_current_dir()), true);
    char *out, *err;
    int ended;
    assert_true(g_spawn_sync(folder, (char *[]){"/bin/sh", "-c", (char *)command, NULL},
                             environment, G_SPAWN_DEFAULT, NULL, NULL, &out, &err, &ended, NULL));
    const char *both = keep(g_strconcat(keep(out), keep(err), NULL));
    if (!WIFEXITED(ended) || WEXITSTATUS(ended) != status) {
        fputs(both, stderr);
        fprintf(stderr, "'%s' ended with %d, not %d\n", command, WEXITSTATUS(ended), status);
        _fail(__FILE__, __LINE__);
    }
    return both;
}

void sandbox_assert_holds(const char *text, const char *part, bool holds, const char *file,
                          int line)
{
    if ((strstr(text, part) != NULL) == holds)
        return;
    fprintf(stderr, "'%s' is %s:\n%.6000s\n", part, holds ? "not in" : "in", text);
    _fail(file, line);
}
