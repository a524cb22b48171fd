/* The HTML report, as headless Chromium lays it out. */
#include "cache/entry.h"
#include "tests/support/entries.h"
#include "tests/support/sandbox.h"

/* Rows from 1 to 2^19, for each of `widths` widths of each of `ops` ops. */
static void store_entries(int ops, int widths)
{
    static const char *const variants[] = {"narrow", "in_registers", "split", "<script>"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    json_t *entries = json_array();
    for (int i = 0; i < ops * widths * 20; i++) {
        int rows = 1 << i % 20, hidden = 256 * (i / 20 % widths + 1);
        g_autofree char *op = g_strdup_printf("op%d", i / 20 / widths);
        double time_us = (1.5 + 4e-3 * rows * hidden / 950) * g_rand_double_range(random, 1, 1.1);
        json_t *entry = entries_make(op, rows, hidden, time_us),
               *all = entry_get(entry, "candidates");
        entries_set(entry, "winner.variant",
                    json_string(variants[(rows > 8) + (rows > 999) + (hidden > 9999)]));
        entries_set(json_array_get(all, 0), "variant",
                    json_copy(entry_get(entry, "winner.variant")));
        entries_set(json_array_get(all, 2), "time_us",
                    json_real(time_us * g_rand_double_range(random, 2, 90)));
        entries_set(json_array_get(all, 3), "reason", json_string("</pre><img src=x>"));
        json_array_append_new(entries, entry);
    }
    entries_store(sandbox_path("report.json"), entries);
}

static void assert_readable(int ops, int widths, bool is_dark)
{
    store_entries(ops, widths);
    sandbox_run(0, "ako report --cache report.json && cp \"$ROOT/tests/system/inspect.html\" .");
    g_autofree char *command = g_strdup_printf(
        "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --allow-file-access-from-files "
        "--blink-settings=preferredColorScheme=%d --dump-dom inspect.html",
        !is_dark);
    g_autofree char *findings = g_strdup_printf(
        "scheme %s, cells %d, dots %d, faint 0, collisions 0, clipped 0, foreign 0, "
        "too wide false, too long false, markup as text true",
        is_dark ? "dark" : "light", ops * widths * 20, ops * widths * 20 * 4);
    assert_holds(sandbox_run(0, command), findings);
}

static void test_a_small_cache_in_light(G_GNUC_UNUSED void **state)
{
    assert_readable(1, 1, false);
}

static void test_a_thousand_shapes_of_one_op_in_dark(G_GNUC_UNUSED void **state)
{
    assert_readable(1, 50, true);
}

static void test_a_thousand_shapes_of_ten_ops_in_light(G_GNUC_UNUSED void **state)
{
    assert_readable(10, 5, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_a_small_cache_in_light),
        sandbox_test(test_a_thousand_shapes_of_one_op_in_dark),
        sandbox_test(test_a_thousand_shapes_of_ten_ops_in_light),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
