/* The cache file: its form, and that nothing in it is ever lost. */
#include "tests/support/sandbox.h"

#include "cache/entry.h"
#include "tests/support/entries.h"
#include <signal.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct cache *open_cache(const char *name)
{
    ako_error err;
    struct cache *cache = cache_open(sandbox_path(name), &err);
    assert_string_equal(cache ? "" : err.message, "");
    return cache;
}

static bool put(struct cache *cache, int rows, int hidden, ako_error *err)
{
    json_auto_t *entry = entries_make("norm", rows, hidden, 2);
    return cache_put(cache, entry, err);
}

static void store(const char *name, int rows)
{
    entries_store(sandbox_path(name), json_pack("[o]", entries_make("norm", rows, 64, 2)));
}

static size_t count_entries(const char *name)
{
    struct cache *cache = open_cache(name);
    size_t count = json_array_size(cache_entries(cache));
    cache_free(cache);
    return count;
}

static void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void test_format_1_opens_and_is_written_the_same(G_GNUC_UNUSED void **state)
{
    struct cache *fixture = cache_open("tests/fixtures/cache_format_1.json", NULL);
    const json_t *entry = json_array_get(cache_entries(fixture), 0);
    assert_ptr_equal(cache_find(fixture, entry_get(entry, "key")), entry);
    assert_int_equal(json_integer_value(entry_get(entry, "origin.seed")), (1LL << 53) - 1);
    entries_store(sandbox_path("c.json"), json_deep_copy(cache_entries(fixture)));
    sandbox_run(0, "diff c.json \"$ROOT/tests/fixtures/cache_format_1.json\"");
    cache_free(fixture);
}

static void test_order_is_natural_whatever_came_first(G_GNUC_UNUSED void **state)
{
    const int rows[] = {128, 2, 1024, 16};
    for (int i = 0; i < 4; i++) {
        store("a.json", rows[i]);
        store("b.json", rows[3 - i]);
    }
    assert_string_equal(sandbox_read("a.json"), sandbox_read("b.json"));
    assert_string_equal(sandbox_run(0, "grep '^ *\"shape\"' a.json | tr -dc '0-9,'"),
                        "2,64,16,64,128,64,1024,64,");
    assert_string_equal(sandbox_run(0, "ls -A"), "a.json\nb.json\n");
}

static void test_a_key_is_found_in_any_order_of_members(G_GNUC_UNUSED void **state)
{
    store("c.json", 16);
    struct cache *cache = open_cache("c.json");
    json_auto_t *entry = entries_make("norm", 16, 64, 9);
    entries_set(entry, "key.shape", json_pack("{s:i, s:i}", "hidden", 64, "rows", 16));
    assert_non_null(cache_find(cache, entry_get(entry, "key")));
    assert_true(cache_put(cache, entry, NULL));
    assert_int_equal(count_entries("c.json"), 1);
    assert_holds(sandbox_read("c.json"), "\"time_us\": 9.0");
    assert_int_equal(strlen(entry_text(entry, "id")), 10);
    cache_free(cache);
}

static void test_an_equal_entry_leaves_the_file_alone(G_GNUC_UNUSED void **state)
{
    store("c.json", 16);
    const char *before = sandbox_run(0, "stat -c '%i %y' c.json");
    store("c.json", 16);
    assert_string_equal(sandbox_run(0, "stat -c '%i %y' c.json"), before);
}

static void test_permissions_and_links_are_kept(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "mkdir real && ln -s real/c.json link.json");
    store("link.json", 1);
    sandbox_run(0, "chmod 640 real/c.json");
    store("link.json", 2);
    assert_string_equal(sandbox_run(0, "readlink link.json; stat -c %a real/c.json"),
                        "real/c.json\n640\n");
    assert_int_equal(count_entries("real/c.json"), 2);
}

static void test_crlf_and_a_bom_read_the_same(G_GNUC_UNUSED void **state)
{
    store("clean.json", 1);
    sandbox_run(0, "{ printf '\\357\\273\\277'; sed 's/$/\\r/' clean.json; } > saved.json");
    store("clean.json", 2);
    store("saved.json", 2);
    assert_string_equal(sandbox_read("saved.json"), sandbox_read("clean.json"));
}

static void test_a_damaged_or_newer_file_is_never_overwritten(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"head -c 700 good.json", "restore it from version control"},
        {"true", "line 1"},
        {"echo '[1]'", "is not a cache"},
        {"sed 's/\"format\": 1/\"format\": 2/' good.json", "upgrade ako"},
        {"sed 's/\"format\": 1/&, \"notes\": 1/' good.json", "should hold just"},
        {"sed 's/\"op\": \"norm\"/\"op\": 3/' good.json", "entry 1 has a bad key"},
        {"sed 's/\"rows\": 2,/\"rows\": 1,/' good.json", "entry 2 has the key of an earlier one"},
        {"sed '4i<<<<<<< HEAD' good.json", "ako cache merge"},
    };
    store("good.json", 1);
    store("good.json", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sandbox_write("c.json", sandbox_read("good.json"));
        struct cache *opened_before = open_cache("c.json");
        const char *damaged = sandbox_run(0, cases[i][0]);
        sandbox_write("c.json", damaged);
        ako_error err;
        assert_null(cache_open(sandbox_path("c.json"), &err));
        assert_int_equal(err.status, AKO_BAD_INPUT);
        assert_holds(err.message, cases[i][1]);
        assert_false(put(opened_before, 4, 64, NULL));
        assert_string_equal(sandbox_read("c.json"), damaged);
        cache_free(opened_before);
    }
}

static void test_sixteen_writers_lose_nothing(G_GNUC_UNUSED void **state)
{
    pid_t writers[16];
    for (int i = 0; i < 16; i++) {
        if ((writers[i] = fork()) != 0)
            continue;
        struct cache *cache = cache_open(sandbox_path("new/c.json"), NULL);
        for (int rows = 1; rows <= 6; rows++)
            if (!cache || !put(cache, rows, i + 1, NULL))
                _exit(1);
        _exit(0);
    }
    for (int i = 0; i < 16; i++)
        assert_child_succeeds(writers[i]);
    assert_int_equal(count_entries("new/c.json"), 16 * 6);
    assert_string_equal(sandbox_run(0, "ls -A new"), "c.json\n");
}

/* Rewrites eight entries for ever, and sends a byte after each write. */
static void write_for_ever(int round, int progress)
{
    struct cache *cache = cache_open(sandbox_path("c.json"), NULL);
    for (int i = 0; cache; i++) {
        json_auto_t *entry = entries_make("norm", i % 8 + 1, 64, round * 100 + i + 1);
        if (!cache_put(cache, entry, NULL) || write(progress, "", 1) != 1)
            break;
    }
    _exit(1);
}

static void test_kills_never_break_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int rows = 1; rows <= 8; rows++)
        store("c.json", rows);
    for (int round = 0; round < 200; round++) {
        int progress[2];
        char byte;
        assert_int_equal(pipe(progress), 0);
        pid_t writer = fork();
        if (writer == 0)
            write_for_ever(round, progress[1]);
        close(progress[1]);
        assert_int_equal(read(progress[0], &byte, 1), 1); /* the last kill left no lock */
        g_usleep(g_rand_int_range(random, 0, 3000));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        close(progress[0]);
        assert_int_equal(count_entries("c.json"), 8);
    }
    store("c.json", 9);
    assert_string_equal(sandbox_run(0, "ls -A"), "c.json\n");
}

/* In a child that `hinder` has hindered, a put must fail with `words` and change nothing. */
static void assert_put_fails(bool (*hinder)(void), const char *words)
{
    store("c.json", 1);
    const char *before = sandbox_read("c.json");
    pid_t child = fork();
    if (child == 0) {
        struct cache *cache = open_cache("c.json");
        json_t *entry = entries_make("norm", 2, 64, 2);
        ako_error err;
        _exit(!hinder() || cache_put(cache, entry, &err) || !strstr(err.message, words) ||
              cache_find(cache, entry_get(entry, "key")));
    }
    assert_child_succeeds(child);
    assert_string_equal(sandbox_read("c.json"), before);
    assert_string_equal(sandbox_run(0, "ls -A"), "c.json\n");
}

static bool fill_disk(void)
{
    signal(SIGXFSZ, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000}) == 0;
}

static bool protect_folder(void)
{
    return chmod(sandbox_path("."), 0555) == 0 && (geteuid() != 0 || seteuid(65534) == 0);
}

static void test_a_full_disk_changes_nothing(G_GNUC_UNUSED void **state)
{
    assert_put_fails(fill_disk, "free some space");
}

static void test_a_read_only_folder_changes_nothing(G_GNUC_UNUSED void **state)
{
    assert_put_fails(protect_folder, "make it and its folder writable");
}

static void test_a_put_does_not_read_an_unchanged_file(G_GNUC_UNUSED void **state)
{
    json_t *entries = json_array();
    json_auto_t *model = entries_make("norm", 1, 64, 2);
    for (int i = 0; i < 10000; i++)
        json_array_append_new(entries, json_pack("{s:o}", "key",
                                                 entries_set(json_copy(entry_get(model, "key")),
                                                             "shape", json_pack("{s:i}", "n", i))));
    entries_store(sandbox_path("c.json"), entries);
    struct cache *cache = open_cache("c.json");
    int watch = inotify_init1(IN_NONBLOCK);
    char events[4096];
    assert_true(inotify_add_watch(watch, sandbox_path("."), IN_ACCESS) >= 0);
    assert_true(put(cache, 1, 64, NULL) && put(cache, 2, 64, NULL));
    assert_int_equal(read(watch, events, sizeof events), -1);
    assert_int_equal(count_entries("c.json"), 10002);
    assert_true(read(watch, events, sizeof events) > 0);
    close(watch);
    cache_free(cache);
}

static json_t *random_json(GRand *random, int depth)
{
    static const char *const words[] = {"", "a", "é\"\\", "\n\t\x01", "</x>", "{[,]}", "名", "010"};
    int kind = g_rand_int_range(random, 0, depth ? 7 : 4);
    if (kind < 2)
        return kind ? json_string(words[g_rand_int(random) % 8])
                    : json_boolean(g_rand_boolean(random));
    if (kind < 4)
        return kind == 2 ? json_integer((json_int_t)g_rand_int(random) *
                                        g_rand_int_range(random, -1e9, 1e9))
                         : json_real(g_rand_int_range(random, -999999, 999999) / 1000.0);
    json_t *json = kind == 4 ? json_array() : json_object();
    for (int i = g_rand_int_range(random, 0, 4); i > 0; i--) {
        if (kind == 4)
            json_array_append_new(json, random_json(random, depth - 1));
        else
            json_object_set_new(json, words[g_rand_int(random) % 8],
                                random_json(random, depth - 1));
    }
    return json;
}

static void test_random_entries_come_back_equal(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    json_auto_t *entries = json_array(), *reversed = json_array();
    for (int i = 0; i < 500; i++) {
        json_t *entry =
            entries_set(entries_make("norm", i, 64, 2), "extra", random_json(random, 5));
        json_array_append_new(entries, entries_set(entry, "key.layout", random_json(random, 1)));
        json_array_insert(reversed, 0, entry);
    }
    entries_store(sandbox_path("a.json"), json_incref(entries));
    entries_store(sandbox_path("b.json"), json_incref(reversed));
    assert_string_equal(sandbox_read("a.json"), sandbox_read("b.json"));
    struct cache *cache = open_cache("a.json");
    for (int i = 0; i < 500; i++) {
        const json_t *entry = json_array_get(entries, i);
        assert_true(json_equal(entry, cache_find(cache, entry_get(entry, "key"))));
    }
    cache_free(cache);
}

static void test_paths_start_from_the_real_folder(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {{"repo/ci/op.yaml", "op.yaml"},
                                           {"link/specs/a b.yaml", "../specs/a b.yaml"},
                                           {"repo/cite/op.yaml", "../cite/op.yaml"},
                                           {"repo", "../../repo"}};
    sandbox_run(0, "mkdir -p repo/ci && ln -s repo link");
    struct cache *cache = open_cache("link/ci/c.json");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *relative = cache_relative_path(cache, sandbox_path(cases[i][0]));
        assert_string_equal(relative, cases[i][1]);
    }
    g_autofree char *absolute = cache_absolute_path(cache, "../specs/op.yaml");
    assert_true(g_str_has_suffix(absolute, "/repo/specs/op.yaml"));
    cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_format_1_opens_and_is_written_the_same),
        sandbox_test(test_order_is_natural_whatever_came_first),
        sandbox_test(test_a_key_is_found_in_any_order_of_members),
        sandbox_test(test_an_equal_entry_leaves_the_file_alone),
        sandbox_test(test_permissions_and_links_are_kept),
        sandbox_test(test_crlf_and_a_bom_read_the_same),
        sandbox_test(test_a_damaged_or_newer_file_is_never_overwritten),
        sandbox_test(test_sixteen_writers_lose_nothing),
        sandbox_test(test_kills_never_break_it),
        sandbox_test(test_a_full_disk_changes_nothing),
        sandbox_test(test_a_read_only_folder_changes_nothing),
        sandbox_test(test_a_put_does_not_read_an_unchanged_file),
        sandbox_test(test_random_entries_come_back_equal),
        sandbox_test(test_paths_start_from_the_real_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
