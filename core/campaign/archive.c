#include "campaign/archive.h"
#include "base/paths.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "spec/text.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define TERMS "archive.json"
#define LEDGER "ledger.jsonl"
enum { MAX_LEDGER_MIB = 256, LOCK_TRIES = 200, LOCK_POLL_US = 10000, TUNED_ROUNDS = 3 };

bool event_is(const json_t *event, const char *kind)
{
    return g_str_equal(entry_text(event, "event"), kind);
}

int event_round(const json_t *event)
{
    return (int)CLAMP(entry_number(event, "round"), 0, 1e6);
}

char *archive_root(const char *root, const char *op)
{
    g_autofree char *name = g_build_filename("archive", op, NULL), *usual = paths_home(name);
    return file_resolve(root ? root : usual);
}

bool archive_exists(const char *root)
{
    g_autofree char *path = g_build_filename(root, TERMS, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool archive_create(const char *root, const charter *frozen, ako_error *err)
{
    json_auto_t *files = charter_files(frozen, TERMS);
    json_object_set_new(files, LEDGER, json_string(""));
    return files_create(root, files, err);
}

/* A last line without its end was cut short by a kill, and never counted. */
static GString *read_ledger(const archive *self, ako_error *err)
{
    g_autofree char *path = g_build_filename(self->root, LEDGER, NULL);
    GString *text = text_read_bytes(path, MAX_LEDGER_MIB, err);
    const char *end = text ? strrchr(text->str, '\n') : NULL;
    return text ? g_string_truncate(text, end ? end + 1 - text->str : 0) : NULL;
}

static bool parse_ledger(archive *self, ako_error *err)
{
    g_auto(GStrv) lines = g_strsplit(self->ledger->str, "\n", 0);
    for (int i = 0; lines[i] && lines[i + 1]; i++)
        if (json_array_append_new(self->events, json_loads(lines[i], 0, NULL)) != 0)
            return fail(err, AKO_BAD_INPUT, "%s/" LEDGER ":%d: this line is damaged; restore it",
                        self->root, i + 1);
    return true;
}

/* The keepers of a killed campaign hold the lock until they have ended its agents. */
static bool take_lock(archive *self, ako_error *err)
{
    g_autofree char *path = g_build_filename(self->root, ".lock", NULL);
    self->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    for (int i = 0; self->lock >= 0 && i < LOCK_TRIES; i++, g_usleep(LOCK_POLL_US))
        if (flock(self->lock, LOCK_EX | LOCK_NB) == 0)
            return true;
    return fail(err, AKO_UNAVAILABLE, "cannot lock %s: %s", self->root,
                errno == EWOULDBLOCK ? "another campaign is using it" : g_strerror(errno));
}

static char *round_folder(int round)
{
    return g_strdup_printf("rounds/%d", round);
}

static bool remember_rounds(archive *self, ako_error *err)
{
    for (int round = 1; round <= archive_last_round(self); round++) {
        g_autofree char *folder = round_folder(round);
        json_t *files = files_read(self->root, folder, "", err);
        if (!files)
            return false;
        json_object_set_new(self->rounds, folder, files);
    }
    return true;
}

archive *archive_open(const char *root, bool to_write, ako_error *err)
{
    g_autoptr(archive) self = g_new(archive, 1);
    *self =
        (archive){file_resolve(root), .events = json_array(), .rounds = json_object(), .lock = -1};
    if (!archive_exists(root)) {
        error_set(err, AKO_BAD_INPUT, "%s holds no archive; 'ako campaign' makes one", root);
        return NULL;
    }
    bool opened = (!to_write || take_lock(self, err)) &&
                  charter_read(&self->frozen, self->root, TERMS, err) &&
                  (self->ledger = read_ledger(self, err)) && parse_ledger(self, err) &&
                  (!to_write || remember_rounds(self, err));
    return opened ? g_steal_pointer(&self) : NULL;
}

void archive_close(archive *self)
{
    if (self->lock >= 0)
        close(self->lock);
    if (self->ledger)
        g_string_free(self->ledger, true);
    charter_clear(&self->frozen);
    json_decref(self->events);
    json_decref(self->rounds);
    g_free(self->root);
    g_free(self);
}

bool archive_check_spec(const archive *self, const struct spec *spec, ako_error *err)
{
    return (g_str_equal(entry_text(self->frozen.terms, "op"), spec->op) &&
            g_str_equal(entry_text(self->frozen.terms, "meaning"), spec->meaning)) ||
           fail(err, AKO_BAD_INPUT,
                "%s is the archive of another op, or of %s before its meaning changed; name "
                "another folder with --archive",
                self->root, spec->op);
}

const json_t *archive_event(const archive *self, const char *kind, int round)
{
    for (size_t i = json_array_size(self->events); i-- > 0;) {
        const json_t *event = json_array_get(self->events, i);
        if (event_round(event) == round && event_is(event, kind))
            return event;
    }
    return NULL;
}

int archive_last_round(const archive *self)
{
    int last = 0;
    for (size_t i = 0; i < json_array_size(self->events); i++)
        last = MAX(last, event_round(json_array_get(self->events, i)));
    return last;
}

static bool has_outcome(const json_t *event, const char *outcome)
{
    return event_is(event, "verdict") && g_str_equal(entry_text(event, "outcome"), outcome);
}

int archive_best(const archive *self)
{
    int best = 0;
    for (size_t i = 0; i < json_array_size(self->events); i++)
        if (has_outcome(json_array_get(self->events, i), "best"))
            best = event_round(json_array_get(self->events, i));
    return best;
}

json_t *archive_ranking(const archive *self)
{
    json_t *ranking = json_array(), *event = NULL;
    int best = archive_best(self);
    size_t i = 0;
    json_array_foreach(self->events, i, event)
    {
        if (!has_outcome(event, "best") && !has_outcome(event, "kept"))
            continue;
        size_t place = 0;
        for (const json_t *other;
             event_round(event) != best && (other = json_array_get(ranking, place)); place++)
            if (event_round(other) != best &&
                entry_number(other, "score") < entry_number(event, "score"))
                break;
        json_array_insert(ranking, place, event);
    }
    return ranking;
}

json_t *archive_bundle(const archive *self, int round, ako_error *err)
{
    if (round == 0)
        return json_incref(self->frozen.baseline);
    const json_t *verdict = archive_event(self, "verdict", round);
    if (!has_outcome(verdict, "best") && !has_outcome(verdict, "kept")) {
        error_set(err, AKO_BAD_INPUT, "round %d left no variant that passed", round);
        return NULL;
    }
    g_autofree char *folder = g_strdup_printf("rounds/%d/variant", round);
    json_auto_t *labelled = files_read(self->root, folder, BUNDLE_SOURCES, err);
    if (!labelled)
        return NULL;
    json_auto_t *bundle = bundle_unlabel(labelled);
    g_autofree char *digest = files_digest(bundle);
    if (g_str_equal(digest, entry_text(verdict, "digest")))
        return json_incref(bundle);
    error_set(err, AKO_BAD_INPUT, "%s/%s was edited after it was judged; restore it", self->root,
              folder);
    return NULL;
}

/* A variant that several rounds carry unchanged competes once. */
static bool add_paths(const archive *self, const struct spec *spec, int round, GHashTable *hashes,
                      GStrvBuilder *paths, ako_error *err)
{
    json_auto_t *bundle = archive_bundle(self, round, err);
    files_each (bundle, name, text) {
        if (!bundle_is_variant(name))
            continue;
        g_autofree char *path =
            g_strdup_printf("%s/rounds/%d/variant/round%d.%s", self->root, round, round, name);
        g_autoptr(variant_t) variant = variant_load(spec, path, err);
        if (!variant)
            return false;
        if (g_hash_table_add(hashes, g_strdup(variant->hash)))
            g_strv_builder_add(paths, path);
    }
    return bundle != NULL;
}

GStrv archive_variant_paths(const archive *self, const struct spec *spec, ako_error *err)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GHashTable) hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < spec->variants->len; i++) {
        const struct variant *variant = spec->variants->pdata[i];
        if (variant->is_inline) {
            error_set(err, AKO_BAD_INPUT,
                      "%s is described in the spec; to tune with an archive, name the other files "
                      "with --variant",
                      variant->name);
            return NULL;
        }
        g_hash_table_add(hashes, g_strdup(variant->hash));
        g_strv_builder_add(paths, variant->path);
    }
    json_auto_t *ranking = archive_ranking(self);
    for (size_t i = 0; i < MIN(json_array_size(ranking), TUNED_ROUNDS); i++) {
        int round = event_round(json_array_get(ranking, i));
        if (round > 0 && !add_paths(self, spec, round, hashes, paths, err))
            return NULL;
    }
    return g_strv_builder_end(paths);
}

/* Appends one line, in place of any torn one. */
static bool append_line(archive *self, const char *line, ako_error *err)
{
    g_autofree char *path = g_build_filename(self->root, LEDGER, NULL), *old = NULL;
    gsize length = 0;
    g_file_get_contents(path, &old, &length, NULL);
    const char *end = old ? memrchr(old, '\n', length) : NULL;
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    bool written = old && file >= 0 && ftruncate(file, end ? end + 1 - old : 0) == 0 &&
                   dprintf(file, "%s\n", line) > 0 && fsync(file) == 0;
    if (written)
        g_string_append_printf(self->ledger, "%s\n", line);
    else
        error_set(err, AKO_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno));
    if (file >= 0)
        close(file);
    return written;
}

bool archive_record(archive *self, const char *kind, int round, const char *reason, json_t *fields,
                    ako_error *err)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    json_auto_t *event =
        json_pack("{ss so* ss so}", "event", kind, "round", round < 0 ? NULL : json_integer(round),
                  "time", time, "reason", files_text(reason));
    json_object_update_new(event, fields);
    g_autofree char *line = json_dumps(event, JSON_REAL_PRECISION(6));
    return append_line(self, line, err) && json_array_append(self->events, event) == 0;
}

static bool write_round(const archive *self, const char *folder, const json_t *files,
                        ako_error *err)
{
    g_autofree char *path = g_build_filename(self->root, folder, NULL);
    json_auto_t *placed = json_object();
    files_add(placed, folder, files);
    files_remove(path);
    return files_write(self->root, placed, err);
}

bool archive_store(archive *self, int round, const json_t *files, const json_t *bundle,
                   ako_error *err)
{
    g_autofree char *folder = round_folder(round), *side = g_strdup_printf("round%d", round);
    json_auto_t *all = json_copy((json_t *)files), *labelled = bundle_label(bundle, side);
    files_each (json_object_get(self->rounds, folder), name, text)
        if (!g_str_has_prefix(name, "variant/") && !json_object_get(all, name))
            json_object_set_new(all, name, json_string(text));
    files_add(all, "variant", labelled);
    json_object_set(self->rounds, folder, all);
    return write_round(self, folder, all, err);
}

/* Whatever stands where a file or a folder of ours should is removed. */
static void clear_way(const archive *self, const char *name, GFileTest kind)
{
    g_autofree char *path = g_build_filename(self->root, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, kind))
        files_remove(path);
}

static bool guard_charter(archive *self, bool *was_changed, ako_error *err)
{
    g_auto(charter) found = {0};
    g_autoptr(GString) ledger = read_ledger(self, NULL);
    if (charter_read(&found, self->root, TERMS, NULL) &&
        json_equal(found.terms, self->frozen.terms) && ledger &&
        g_string_equal(ledger, self->ledger))
        return true;
    *was_changed = true;
    json_auto_t *files = charter_files(&self->frozen, TERMS);
    json_object_set_new(files, LEDGER, json_string(self->ledger->str));
    clear_way(self, "baseline", 0);
    return files_write(self->root, files, err);
}

bool archive_guard(archive *self, bool *was_changed, ako_error *err)
{
    *was_changed = false;
    for (const char *const *name =
             WORDS(TERMS, LEDGER, "spec.yaml", "BEST", "ARCHIVE.md", "report.html");
         *name; name++)
        clear_way(self, *name, G_FILE_TEST_IS_REGULAR);
    clear_way(self, "rounds", G_FILE_TEST_IS_DIR);
    if (!guard_charter(self, was_changed, err))
        return false;
    const char *folder = NULL;
    json_t *files = NULL;
    json_object_foreach(self->rounds, folder, files)
    {
        json_auto_t *found = files_read(self->root, folder, "", NULL);
        if (json_equal(found, files))
            continue;
        *was_changed = true;
        if (!write_round(self, folder, files, err))
            return false;
    }
    return true;
}
