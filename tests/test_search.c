/* The search, the statistics and the gauge, on made-up times. */
#include "measure/gauge.h"
#include "measure/statistics.h"
#include "tests/support/expect.h"
#include "tune/search.h"

static const char VARIANT[] = "/* ako\nparams: {A: &digits [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], B: "
                              "*digits, C: *digits, D: *digits}\n"
                              "where: (A + B) % 5 != 4\ngrid: rows\nblock: 32\nargs: [x]\n*/\n";
enum { ADMITTED = 8000 };

struct fixture {
    struct spec *spec;
    struct call call;
    struct space *space;
};

static void fixture_open(struct fixture *fixture)
{
    ako_error err = {0};
    sandbox_write("v.cu", VARIANT);
    json_auto_t *shape = json_from("{'rows': 4, 'hidden': 64}");
    fixture->spec = spec_load("rmsnorm", (const char *[]){sandbox_path("v.cu"), NULL}, &err);
    expect_ok(fixture->spec &&
                  call_from_json(spec_signature(fixture->spec), shape, &fixture->call, &err),
              &err);
    fixture->space =
        space_new(fixture->spec, spec_signature(fixture->spec), &fixture->call, NULL, &err);
    expect_ok(fixture->space, &err);
}

static void fixture_close(struct fixture *fixture)
{
    space_free(fixture->space);
    spec_free(fixture->spec);
}

/* Least, at 1, for 7, 3, 8 and 1; A and C act together. */
static double made_up_time(const struct space *space, struct pick pick)
{
    int d[MAX_PARAMS];
    space_digits(&space->families[0], pick.index, d);
    return 1 + 0.03 * (abs(d[0] - 7) + abs(d[1] - 3) + abs(d[0] + d[2] - 15) +
                       (d[3] != 1) * (1 + d[3] % 3));
}

static void test_each_admitted_candidate_comes_once(G_GNUC_UNUSED void **state)
{
    struct fixture fixture;
    fixture_open(&fixture);
    for (int guided = 0; guided < 2; guided++) {
        struct search *search = search_new(fixture.space, guided, 1, NULL);
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (struct pick pick; search_next(search, INT64_MAX, &pick);) {
            assert_true(space_admits(fixture.space, pick, NULL));
            assert_true(g_hash_table_add(seen, GSIZE_TO_POINTER(pick.index)));
            search_report(search, pick, made_up_time(fixture.space, pick));
        }
        assert_int_equal(g_hash_table_size(seen), ADMITTED);
        assert_true(search_is_exhausted(search));
        search_free(search);
    }
    fixture_close(&fixture);
}

static void test_guided_search_finds_the_best_in_a_twentieth(G_GNUC_UNUSED void **state)
{
    struct fixture fixture;
    fixture_open(&fixture);
    for (int seed = 0; seed < 20; seed++) {
        struct search *search = search_new(fixture.space, true, seed, NULL);
        double best = 1e9;
        struct pick pick;
        for (int tried = 0; tried < ADMITTED / 20 && search_next(search, INT64_MAX, &pick);
             tried++) {
            search_report(search, pick, made_up_time(fixture.space, pick));
            best = MIN(best, made_up_time(fixture.space, pick));
        }
        assert_float_equal(best, 1, 1e-9);
        search_free(search);
    }
    fixture_close(&fixture);
}

static void test_only_a_gain_beyond_noise_displaces(G_GNUC_UNUSED void **state)
{
    double values[] = {10.1, 9.9, 10, 55, 10};
    struct summary holder = statistics_summarise(values, 5);
    assert_float_equal(holder.median, 10, 1e-9);
    assert_float_equal(holder.noise, 0.0083, 1e-4);
    assert_false(statistics_is_faster((struct summary){9.8, 0}, holder));
    assert_true(statistics_is_faster((struct summary){9.7, 0}, holder));
    assert_false(statistics_is_faster((struct summary){9.95, 0}, (struct summary){10, 0}));
}

static void test_gaps_and_falling_clocks_are_disturbances(G_GNUC_UNUSED void **state)
{
    int64_t best_khz = 0, nominal_khz = 2000000;
    assert_null(gauge_disturbance(&(struct watch){1000000, 64, 1200000}, nominal_khz, &best_khz));
    assert_null(gauge_disturbance(&(struct watch){1000000, 64, 2000000}, nominal_khz, &best_khz));
    assert_holds(gauge_disturbance(&(struct watch){1000000, 64, 1200000}, nominal_khz, &best_khz),
                 "throttled");
    assert_holds(
        gauge_disturbance(&(struct watch){4000000, 2000000, 8000000}, nominal_khz, &best_khz),
        "another process");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_each_admitted_candidate_comes_once),
        sandbox_test(test_guided_search_finds_the_best_in_a_twentieth),
        cmocka_unit_test(test_only_a_gain_beyond_noise_displaces),
        cmocka_unit_test(test_gaps_and_falling_clocks_are_disturbances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
