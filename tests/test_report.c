/* explain, report and the cache commands, on made-up decisions. */
#include "cache/entry.h"
#include "cache/standing.h"
#include "report/forcing.h"
#include "report/report.h"
#include "tests/support/entries.h"
#include "tests/support/sandbox.h"

static void store(const char *name, json_t *entry)
{
    entries_store(sandbox_path(name), json_pack("[o]", entry));
}

static json_t *candidate(const json_t *entry, size_t place)
{
    return json_array_get(entry_get(entry, "candidates"), place);
}

static void test_the_table_has_each_figure(G_GNUC_UNUSED void **state)
{
    json_auto_t *entries = json_pack("[o]", entries_make("norm", 16, 16384, 2));
    g_autofree char *text = report_table(entries);
    assert_holds(
        text,
        "norm bf16 on Test GPU\n"
        "shape                 winner               time  GB/s  of copy  speed-up         error\n"
        "rows=16,hidden=16384  fast:THREADS=256  2.00 us   524      52%     4.00x  0.5 ulp, 49%\n");
    assert_lacks(text, "emulation");
    entries_set(json_array_get(entries, 0), "origin.emulated", json_true());
    g_autofree char *emulated = report_table(entries);
    assert_holds(emulated, "emulation");
}

static void test_a_wide_table_folds(G_GNUC_UNUSED void **state)
{
    g_autoptr(table) rows = table_new("shape|>time");
    g_autoptr(GString) out = g_string_new(NULL);
    table_add(rows, "rows=16,hidden=4096");
    table_add(rows, "2.00 µs");
    table_append_text(rows, out, 20);
    assert_string_equal(out->str, "shape\n     time\nrows=16,hidden=4096\n  2.00 µs\n");
}

static void test_explain_shows_margin_element_and_replay(G_GNUC_UNUSED void **state)
{
    json_t *entry = entries_make("norm", 16, 16384, 2);
    entries_set(entry, "origin.variant_files", json_pack("[s]", "it's here/cut.cu"));
    store("c.json", entries_set(entry, "key.timing", json_string("chained")));
    const char *text = sandbox_run(0, "ako explain norm --cache c.json");
    assert_holds(text, "25.0% ahead of fast:THREADS=128, beyond the noise of 4.2%");
    assert_holds(text, "y[3, 8192] is nan, expected 1.25, budget 0.0078 (131072 over budget)");
    assert_holds(text, "ako check norm --dtype bf16 --shape rows=16,hidden=16384 --variant "
                       "'./it'\\''s here/cut.cu' --only cut:THREADS=256 --device cuda --timing "
                       "chained --seed 9007199254740991\n");
    assert_holds(text, "skipped 1 of wide: where: hidden > 65536");
    assert_holds(sandbox_run(0, "ako explain --cache c.json --json"), "\"replay\": \"ako check");
}

static void test_explain_finds_entries_as_people_name_them(G_GNUC_UNUSED void **state)
{
    store("c.json", entries_make("norm", 16, 64, 2));
    store("c.json", entries_make("norm", 128, 64, 2));
    const char *text =
        sandbox_run(0, "ako explain norm --dtype BFloat16 --shape rows=9 --cache c.json");
    assert_holds(text, "rows=9..16");
    assert_lacks(text, "rows=128");
    g_autofree char *by_id = g_strdup_printf("ako explain %.4s --cache c.json", text);
    assert_string_equal(sandbox_run(0, by_id), text);
    assert_holds(sandbox_run(2, "ako explain norm --shape rows=17 --cache c.json"),
                 "none of the 2");
    assert_holds(sandbox_run(2, "ako explain --device cpu --cache c.json"), "none of the 2");
    assert_holds(sandbox_run(2, "ako explain --shape rows --cache c.json"), "bad --shape");
    assert_holds(sandbox_run(2, "ako explain --cache typo.json"), "no cache at typo.json");
    assert_holds(sandbox_run(2, "ako explain"), "ako tune");
}

static void test_names_and_compiler_output_stay_text(G_GNUC_UNUSED void **state)
{
    json_t *entry = entries_make("norm", 16, 64, 2);
    entries_set(entry, "winner.variant", json_string("<b>a|b</b> [x](y) $0"));
    entries_set(candidate(entry, 3), "reason", json_string("no <T> & \x1b[2J\n```\n# in a.cu"));
    store("c.json", entry);
    const char *markdown = sandbox_run(0, "ako report --cache c.json");
    assert_holds(markdown, "\\<b\\>a\\|b\\</b\\> \\[x\\](y) \\$0");
    assert_holds(markdown, "````text\nno <T> &  [2J\n```\n# in a.cu\n");
    assert_holds(sandbox_read("c.html"), "&lt;b&gt;a|b&lt;/b&gt; [x](y) $0");
    assert_lacks(sandbox_read("c.html"), "<T>");
    assert_lacks(sandbox_run(0, "ako explain --cache c.json"), "\x1b");
    assert_holds(sandbox_run(2, "ako report --cache c.json --html ./c.json"), "the cache itself");
}

static void test_a_file_that_is_no_report_is_kept(G_GNUC_UNUSED void **state)
{
    store("c.json", entries_make("norm", 16, 64, 2));
    g_autoptr(cache_handle) cache = cache_open(sandbox_path("c.json"), NULL);
    sandbox_run(0, "ako report --cache c.json && ako report --cache c.json");
    sandbox_run(0, "echo mine | tee c.md c.html");
    assert_null(report_write_markdown(cache, NULL));
    assert_holds(sandbox_run(2, "ako report --cache c.json"), "is not a report");
    assert_string_equal(sandbox_run(0, "cat c.md c.html"), "mine\nmine\n");
}

static void test_an_entry_with_only_a_key_is_shown(G_GNUC_UNUSED void **state)
{
    json_auto_t *whole = entries_make("norm", 16, 64, 2);
    store("c.json", json_pack("{s:O}", "key", entry_get(whole, "key")));
    sandbox_run(0, "for c in explain report 'cache list'; do ako $c --cache c.json || exit; done");
    assert_lacks(sandbox_read("c.html"), "nan");
    assert_holds(sandbox_run(0, "ako cache diff c.json c.json"), "1 same");
}

static void test_forcing_uses_only_measured_times(G_GNUC_UNUSED void **state)
{
    json_auto_t *entries = json_array();
    for (int i = 0; i < 4; i++) {
        json_t *entry = entries_make("norm", 1 << i, 64, 1);
        entries_set(candidate(entry, 1), "time_us", json_real((double[]){1, 2, 32, 1}[i]));
        json_array_append_new(entries, entry);
    }
    entries_set(candidate(json_array_get(entries, 3), 1), "verdict", json_string("wrong"));
    g_autoptr(GArray) costs = forcing_costs(entries);
    assert_int_equal(costs->len, 3);
    assert_int_equal(g_array_index(costs, struct forcing, 0).wins, 4);
    const struct forcing *partial = &g_array_index(costs, struct forcing, 2);
    assert_int_equal(partial->shapes, 3);
    assert_float_equal(partial->median, 2, 1e-6);
    assert_float_equal(partial->geometric_mean, 4, 1e-6);
    assert_float_equal(partial->worst, 32, 1e-6);
}

static void test_diff_judges_by_the_noise(G_GNUC_UNUSED void **state)
{
    for (int rows = 1; rows <= 5; rows++)
        store("old.json", entries_make("norm", rows, 64, 10));
    json_t *noisy = entries_make("norm", 2, 64, 11);
    entries_set(candidate(noisy, 0), "noise", json_real(0.2));
    store("new.json", entries_make("norm", 1, 64, 10.1));
    store("new.json", noisy);
    store("new.json", entries_set(entries_make("norm", 3, 64, 9), "key.meaning", json_string("x")));
    store("new.json", entries_make("norm", 6, 64, 10));
    assert_holds(sandbox_run(0, "ako cache diff old.json new.json --fail-on-regression"),
                 "0 slower, 1 faster, 2 same, 1 added, 2 removed");
    store("new.json", entries_make("norm", 4, 64, 10.5));
    sandbox_run(0, "ako cache diff old.json new.json");
    assert_holds(
        sandbox_run(1, "ako cache diff old.json new.json --fail-on-regression"),
        "| rows=4,hidden=64 | fast:THREADS=256 | 10.0 us | 10.5 us | +5.0% (noise 4.2%) |");
    assert_holds(sandbox_run(2, "ako cache diff old.json typo.json"), "no cache at typo.json");
}

static void test_merge_gives_one_result_in_any_order(G_GNUC_UNUSED void **state)
{
    store("a", entries_make("norm", 1, 64, 3));
    store("b", entries_make("norm", 1, 64, 2));
    store("c", entries_set(entries_make("norm", 1, 64, 2), "origin.seed", json_integer(7)));
    store("a", entries_set(entries_make("norm", 2, 64, 5), "origin.driver", json_string("1000.1")));
    store("b", entries_make("norm", 2, 64, 4));
    store("c", entries_set(entries_make("norm", 2, 64, 1), "key.device", json_string("Other")));
    sandbox_run(0, "set -e; ako cache merge a b c -o all\n"
                   "for order in 'a c b' 'b a c' 'b c a' 'c a b' 'c b a'; do\n"
                   "  rm -f once steps; ako cache merge $order -o once; cmp all once\n"
                   "  for one in $order; do ako cache merge $one -o steps; done; cmp all steps\n"
                   "done");
    assert_string_equal(sandbox_run(0, "ako cache list --cache all | grep -o '[0-9.]* us'"),
                        "1.00 us\n2.00 us\n5.00 us\n");
    sandbox_run(0, "ako cache merge a b --base b -o retuned && cmp a retuned");
    sandbox_run(2, "ako cache merge a typo -o none");
    sandbox_run(1, "test -e none");
}

/* A decision for the op that copy_op put in the sandbox. */
static json_t *current_entry(int rows, double time_us)
{
    struct spec *spec = spec_load(sandbox_path("copy.yaml"), NULL, NULL);
    assert_non_null(spec);
    const struct variant *fast = spec->variants->pdata[0];
    char variants[17];
    cache_variants_hash(spec, variants);
    json_t *entry = entries_make("copy", rows, 64, time_us);
    entries_set(entry, "key.meaning", json_string(spec->meaning));
    entries_set(entry, "winner.source", json_string(fast->hash));
    entries_set(entry, "origin.variants", json_string(variants));
    entries_set(entry, "origin.contract", json_integer(CONTRACT_VERSION));
    entries_set(entry, "origin.spec", json_string("copy.yaml"));
    spec_free(spec);
    return entry;
}

static void copy_op(void)
{
    sandbox_run(0, "cp -r \"$ROOT\"/tests/fixtures/project/* . && rm ako.yaml");
}

static void test_standing_follows_the_sources(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"echo '# a remark' >> copy.yaml", "current\n"},
        {"cp kernels/fast.cu kernels/more.cu", "outdated: the variants changed"},
        {"echo 'enum { A };' >> kernels/fast.cu", "invalid: the winner's source changed"},
        {"mv kernels/fast.cu kernels/more.cu", "invalid: the winner's source is gone"},
        {"sed -i 's/= x(r, c)/= -x(r, c)/' copy.yaml", "invalid: the op's meaning changed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sandbox_run(0, "rm -rf kernels");
        copy_op();
        store("c.json", current_entry(1, 2));
        sandbox_run(0, cases[i][0]);
        assert_holds(sandbox_run(0, "ako cache list --cache c.json"), cases[i][1]);
    }
}

static void test_standing_follows_driver_compiler_and_contract(G_GNUC_UNUSED void **state)
{
    copy_op();
    json_auto_t *entry = current_entry(1, 2);
    g_autoptr(cache_handle) cache = cache_open(sandbox_path("c.json"), NULL);
    struct spec *spec = spec_load(sandbox_path("copy.yaml"), NULL, NULL);
    assert_int_equal(cache_standing(cache, entry, spec, "580.1", "nvrtc 13.0", NULL),
                     STANDING_CURRENT);
    assert_int_equal(cache_standing(cache, entry, spec, "590.1", NULL, NULL), STANDING_OUTDATED);
    assert_int_equal(cache_standing(cache, entry, spec, NULL, "nvrtc 13.1", NULL),
                     STANDING_OUTDATED);
    sandbox_run(0, "cp kernels/fast.cu own.cu");
    entries_set(entry, "winner.variant", json_string("own"));
    assert_int_equal(cache_standing(cache, entry, spec, NULL, NULL, NULL), STANDING_INVALID);
    entries_set(entry, "origin.variant_files", json_pack("[s]", "own.cu"));
    assert_int_equal(cache_standing(cache, entry, spec, NULL, NULL, NULL), STANDING_CURRENT);
    entries_set(entry, "origin.contract", json_integer(OLDEST_SERVED_CONTRACT));
    assert_int_equal(cache_standing(cache, entry, spec, NULL, NULL, NULL), STANDING_OUTDATED);
    entries_set(entry, "origin.contract", json_integer(CONTRACT_VERSION + 1));
    assert_int_equal(cache_standing(cache, entry, spec, NULL, NULL, NULL), STANDING_INVALID);
    entries_set(entry, "origin.contract", json_integer(OLDEST_SERVED_CONTRACT - 1));
    assert_int_equal(cache_standing(cache, entry, spec, NULL, NULL, NULL), STANDING_INVALID);
    spec_free(spec);
}

static void test_merge_prefers_what_is_current_and_keeps_paths_right(G_GNUC_UNUSED void **state)
{
    copy_op();
    store("stale.json", entries_set(current_entry(1, 1), "winner.source", json_string("old")));
    store("artifact/c.json", current_entry(1, 2));
    sandbox_run(0, "ako cache merge stale.json artifact/c.json -o c.json");
    sandbox_run(0, "ako cache merge c.json -o deep/er/c.json");
    assert_holds(sandbox_read("deep/er/c.json"), "\"spec\": \"../../copy.yaml\"");
    assert_holds(sandbox_run(0, "ako cache list --cache deep/er/c.json"), "2.00 us  current");
}

static void test_merge_from_another_checkout_uses_this_ones_files(G_GNUC_UNUSED void **state)
{
    copy_op();
    store("c.json", entries_set(current_entry(1, 2), "origin.input_files",
                                json_pack("[s]", "x.safetensors")));
    sandbox_run(
        0, "touch x.safetensors && mkdir a && mv c.json copy.yaml kernels x.* a && cp -r a b && "
           "ako cache merge a/c.json -o a/ci/c.json && ako cache merge a/c.json -o b/plain.json");
    assert_holds(sandbox_read("a/ci/c.json"), "[\"../x.safetensors\"]");
    assert_lacks(sandbox_read("b/plain.json"), "../");

    sandbox_run(0, "mkdir a/.git && touch b/.git && echo 'enum { A };' >> b/kernels/fast.cu && "
                   "ako cache merge a/ci/c.json -o b/edited.json");
    assert_lacks(sandbox_read("b/edited.json"), "../");
    assert_holds(sandbox_run(0, "ako cache list --cache b/edited.json"), "source changed");

    sandbox_run(
        0,
        "sed -i 's/op: copy/op: other/' b/copy.yaml && ako cache merge a/c.json -o b/other.json");
    assert_holds(sandbox_read("b/other.json"), "\"spec\": \"../a/copy.yaml\"");
}

static void test_prune_removes_only_what_it_is_sure_of(G_GNUC_UNUSED void **state)
{
    copy_op();
    store("c.json", current_entry(1, 2));
    store("c.json", entries_set(current_entry(2, 2), "origin.variants", json_string("old")));
    store("c.json", entries_set(current_entry(4, 2), "winner.source", json_string("old")));
    store("c.json", entries_make("gone", 1, 64, 2));
    assert_holds(sandbox_run(0, "ako cache prune --cache c.json --dry-run"), "Would remove 1 ");
    assert_holds(sandbox_run(0, "ako cache prune --cache c.json"), "Removed 1 ");
    assert_holds(sandbox_run(0, "ako cache prune --cache c.json --outdated"), "Removed 1 ");
    assert_holds(sandbox_run(2, "ako cache prune --cache c.json --all"), "--all needs");
    assert_holds(sandbox_run(0, "ako cache prune --cache c.json --all gone"), "Removed 1 ");
    assert_holds(sandbox_run(0, "ako cache list --cache c.json"), "current\n\n1 in");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_the_table_has_each_figure),
        sandbox_test(test_a_wide_table_folds),
        sandbox_test(test_explain_shows_margin_element_and_replay),
        sandbox_test(test_explain_finds_entries_as_people_name_them),
        sandbox_test(test_names_and_compiler_output_stay_text),
        sandbox_test(test_a_file_that_is_no_report_is_kept),
        sandbox_test(test_an_entry_with_only_a_key_is_shown),
        sandbox_test(test_forcing_uses_only_measured_times),
        sandbox_test(test_diff_judges_by_the_noise),
        sandbox_test(test_merge_gives_one_result_in_any_order),
        sandbox_test(test_standing_follows_the_sources),
        sandbox_test(test_standing_follows_driver_compiler_and_contract),
        sandbox_test(test_merge_prefers_what_is_current_and_keeps_paths_right),
        sandbox_test(test_merge_from_another_checkout_uses_this_ones_files),
        sandbox_test(test_prune_removes_only_what_it_is_sure_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
