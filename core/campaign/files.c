#include "campaign/files.h"
#include "cache/file.h"
#include "report/table.h"
#include "spec/text.h"
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 8 };

json_t *files_text(const char *text)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    text_append_plain(plain, text);
    g_string_replace(plain, "\xEF\xBB\xBF", "", 0);
    return json_string(plain->str);
}

/* The path of `name` inside `root`, unless a link or a ".." leads there. */
static char *path_within(const char *root, const char *name, ako_error *err)
{
    g_autofree char *real_root = file_resolve(root);
    g_autofree char *path = g_build_filename(real_root, name, NULL), *real = file_resolve(path);
    if (g_str_equal(path, real))
        return g_steal_pointer(&path);
    error_set(err, AKO_BAD_INPUT, "%s is reached through a link; put a copy there", name);
    return NULL;
}

char *files_read_one(const char *root, const char *name, ako_error *err)
{
    g_autofree char *path = path_within(root, name, err);
    char *text = path ? text_read(path, MAX_FILE_MIB, err) : NULL;
    while (text && g_str_has_prefix(text, "\xEF\xBB\xBF"))
        memmove(text, text + 3, strlen(text) - 2);
    return text;
}

struct walk {
    const char *root, *folder, *wanted;
    json_t *files;
    size_t bytes;
};

static bool take_file(struct walk *walk, const char *name, ako_error *err)
{
    g_autofree char *from_root = g_build_filename(walk->folder, name, NULL);
    g_autofree char *text = files_read_one(walk->root, from_root, err);
    if (!text)
        return false;
    walk->bytes += strlen(text);
    json_object_set_new(walk->files, name, json_string(text));
    return (walk->bytes <= MAX_SET_MIB << 20 && json_object_size(walk->files) <= MAX_SET_FILES) ||
           fail(err, AKO_BAD_INPUT, "%s/ holds more than the limit of %d files or %d MiB",
                walk->folder, MAX_SET_FILES, MAX_SET_MIB);
}

static bool walk_folder(struct walk *walk, const char *inner, int depth, ako_error *err)
{
    g_autofree char *from_root = g_build_filename(walk->folder, inner, NULL);
    g_autofree char *path = path_within(walk->root, from_root, err);
    if (!path)
        return false;
    if (depth > MAX_DEPTH)
        return fail(err, AKO_BAD_INPUT, "%s lies more than %d folders deep", from_root, MAX_DEPTH);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *name = g_build_filename(inner, entry, NULL),
                        *full = g_build_filename(path, entry, NULL);
        if (*entry == '.' || !g_utf8_validate(entry, -1, NULL))
            continue;
        if (g_file_test(full, G_FILE_TEST_IS_DIR)
                ? !walk_folder(walk, name, depth + 1, err)
                : g_regex_match_simple(walk->wanted, name, G_REGEX_DOLLAR_ENDONLY, 0) &&
                      !take_file(walk, name, err))
            return false;
    }
    return true;
}

json_t *files_read(const char *root, const char *folder, const char *wanted, ako_error *err)
{
    json_auto_t *files = json_object();
    struct walk walk = {root, folder, wanted, files, 0};
    if (!walk_folder(&walk, "", 0, err))
        return NULL;
    /* In the order of their names, whatever the file system's. */
    g_autofree char *sorted = json_dumps(files, JSON_SORT_KEYS);
    return json_loads(sorted, 0, NULL);
}

bool files_write_one(const char *root, const char *name, const char *text, ako_error *err)
{
    g_autofree char *path = path_within(root, name, err);
    return path && file_write(path, text, err);
}

bool files_write(const char *root, const json_t *files, ako_error *err)
{
    files_each (files, name, text)
        if (!files_write_one(root, name, text, err))
            return false;
    return true;
}

void files_add(json_t *files, const char *folder, const json_t *others)
{
    files_each (others, name, text) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        json_object_set_new(files, path, json_string(text));
    }
}

char *files_digest(const json_t *files)
{
    g_autofree char *text = json_dumps(files, JSON_SORT_KEYS | JSON_COMPACT);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

temporary_folder *files_make_temporary(const char *parent, ako_error *err)
{
    g_autofree char *real = file_resolve(parent);
    g_autofree char *path = g_build_filename(real, ".ako-XXXXXX", NULL);
    if (g_mkdir_with_parents(real, 0777) == 0 && g_mkdtemp_full(path, 0777))
        return g_steal_pointer(&path);
    error_set(err, AKO_UNAVAILABLE, "cannot make a folder in %s: %s", parent, g_strerror(errno));
    return NULL;
}

void files_remove(const char *path)
{
    struct stat status;
    bool is_folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
    g_autoptr(GDir) dir = is_folder && chmod(path, 0700) == 0 ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *inner = g_build_filename(path, entry, NULL);
        files_remove(inner);
    }
    remove(path);
}

void files_drop_temporary(temporary_folder *path)
{
    files_remove(path);
    g_free(path);
}

static bool is_vacant(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    return dir ? !g_dir_read_name(dir) : !g_file_test(path, G_FILE_TEST_EXISTS);
}

bool files_create(const char *root, const json_t *files, ako_error *err)
{
    g_autofree char *real = file_resolve(root), *parent = g_path_get_dirname(real),
                    *here = file_resolve(".");
    if (!is_vacant(real))
        return fail(err, AKO_BAD_INPUT, "%s exists and is not an empty folder; name another", root);
    /* A shell whose folder was replaced would be left in the old one. */
    if (g_str_equal(real, here))
        return files_write(real, files, err);
    g_autoptr(temporary_folder) aside = files_make_temporary(parent, err);
    return aside && files_write(aside, files, err) &&
           (rename(aside, real) == 0 ||
            fail(err, AKO_UNAVAILABLE, "cannot make %s: %s", root, g_strerror(errno)));
}
