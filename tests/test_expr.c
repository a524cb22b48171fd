#include "tests/support/expect.h"

#include "base/dtype.h"
#include "base/expr.h"

static ako_error err;

/* a, b and c are slots; P is a param. */
static bool resolve(G_GNUC_UNUSED const void *scope, const char *name, struct expr_name *found,
                    ako_error *reason)
{
    if (g_str_equal(name, "sizeof(T)") || g_str_equal(name, "x.align"))
        *found = (struct expr_name){EXPR_CONSTANT, 2};
    else if (g_str_equal(name, "P"))
        *found = (struct expr_name){EXPR_PARAM, 0};
    else if (strchr("abc", name[0]) && !name[1])
        *found = (struct expr_name){EXPR_SLOT, name[0] - 'a'};
    else
        return fail(reason, AKO_BAD_INPUT, "unknown name '%s'", name);
    return true;
}

static bool evaluate(const char *text, const int64_t *slots, int64_t *value)
{
    struct expr *expr = expr_parse(text, resolve, NULL, &err);
    bool ok = expr && expr_eval(expr, slots, (int64_t[]){256}, value, &err);
    expr_free(expr);
    return ok;
}

static const int64_t usual[] = {7, -3, 0};

static void expect_result(const char *text, int64_t expected)
{
    int64_t value = 0;
    expect_ok(evaluate(text, usual, &value), &err);
    assert_int_equal(value, expected);
}

static void expect_refused(const char *text, const char *words)
{
    int64_t value;
    expect_error(evaluate(text, usual, &value), &err, AKO_BAD_INPUT, words);
}

static void test_precedence_is_that_of_c(G_GNUC_UNUSED void **state)
{
#pragma GCC diagnostic ignored "-Wparentheses"
#define SAME_AS_C(text) expect_result(#text, text)
    const int64_t a = usual[0], b = usual[1], c = usual[2];
    SAME_AS_C(a - b - 2 * a % 4 / 2);
    SAME_AS_C(1 << a - 4 < 9 == 1 & 3 ^ 6 | 0x10);
    SAME_AS_C(a || b && c);
    SAME_AS_C(c ? 1 : b ? a ? 2 : 3 : 4);
    SAME_AS_C(-a / 2 + a % b + ~b - !c + +a);
    SAME_AS_C(b >> 1 >= -2 != a <= 7);
}

static void test_functions_and_names(G_GNUC_UNUSED void **state)
{
    expect_result("ceil_div(a, 2) * 100 + ceil_div(-a, 2)", 397);
    expect_result("max(a, b, 9) + min(a, b)", 6);
    expect_result(" P / sizeof ( T )\n+ x.align + true ", 131);
    expect_result("9223372036854775807", INT64_MAX);
}

static void test_skipped_operands_cannot_fault(G_GNUC_UNUSED void **state)
{
    expect_result("c && a / c", 0);
    expect_result("a || 1 / 0", 1);
    expect_result("c ? 1 << 99 : 5", 5);
}

static void test_faults_and_bad_text_are_named(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a % c", "divides by zero"},
        {"a << 61", "overflows"},
        {"1 << b", "outside 0..63"},
        {"(-9223372036854775807 - 1) / -1", "overflows"},
        {"9223372036854775808", "overflows"},
        {"010", "octal"},
        {"1.5", "not an integer"},
        {"16u", "suffix"},
        {"", "at the end"},
        {"a = 1", "expected an operator before '= 1'"},
        {"(a", "expected ')'"},
        {"a ? b", "expected ':'"},
        {"min(a)", "expected ','"},
        {"ceildiv(a, 2)", "did you mean 'ceil_div'?"},
        {"a + d", "unknown name 'd'"},
        {"a × b", "before '× b'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_refused(cases[i][0], cases[i][1]);
}

static void test_limits_are_refused(G_GNUC_UNUSED void **state)
{
    for (const char *letter = "(-!"; *letter; letter++) {
        g_autofree char *deep = g_strnfill(EXPR_MAX_LENGTH, *letter);
        expect_refused(deep, "nested over 64 deep");
    }
    g_autoptr(GString) sum = g_string_new("a");
    while (sum->len + 2 <= EXPR_MAX_LENGTH)
        g_string_append(sum, "+a");
    expect_result(sum->str, 7 * EXPR_MAX_LENGTH / 2);
    expect_refused(g_string_append(sum, "+a")->str, "over 4096 characters");
}

/* Random expressions, against a model in 128 bits. */

struct outcome {
    __int128 value;
    bool faults;
};

static const char *const operators[] = {"+", "-", "*", "/",  "%",  "<<", ">>", "&",
                                        "|", "^", "<", "<=", "==", "!=", "&&", "||"};

static struct outcome model(size_t op, __int128 a, __int128 b)
{
    bool divides = op == 3 || op == 4, shifts = op == 5 || op == 6;
    if ((divides && (b == 0 || (a == INT64_MIN && b == -1))) || (shifts && (b < 0 || b > 63)))
        return (struct outcome){0, true};
    __int128 divisor = divides ? b : 1, power = (__int128)1 << (shifts ? b : 0);
    __int128 values[] = {
        a + b,  a - b, a * b, a / divisor, a % divisor, a * power, a >> (shifts ? b : 0),
        a & b,  a | b, a ^ b, a < b,       a <= b,      a == b,    a != b,
        a && b, a || b};
    bool faults = values[op] != (int64_t)values[op];
    return (struct outcome){faults ? 0 : values[op], faults};
}

static int64_t draw_value(GRand *random)
{
    static const int64_t edges[] = {0, 1, 2, 8, 63, 64, INT32_MAX, INT64_C(1) << 32, INT64_MAX};
    return g_rand_boolean(random) ? edges[g_rand_int(random) % G_N_ELEMENTS(edges)]
                                  : g_rand_int_range(random, 0, 40);
}

static struct outcome draw(GRand *random, int depth, const int64_t *slots, GString *text)
{
    if (depth == 0) {
        int slot = g_rand_int_range(random, 0, 6);
        int64_t value = slot < 3 ? slots[slot] : draw_value(random);
        if (slot < 3)
            g_string_append_c(text, 'a' + slot);
        else
            g_string_append_printf(text, "%" G_GINT64_FORMAT, value);
        return (struct outcome){value, false};
    }
    size_t op = g_rand_int(random) % G_N_ELEMENTS(operators);
    g_string_append_c(text, '(');
    struct outcome a = draw(random, g_rand_int_range(random, 0, depth), slots, text);
    g_string_append(text, operators[op]);
    struct outcome b = draw(random, depth - 1, slots, text);
    g_string_append_c(text, ')');
    bool skips = (op == 14 && !a.value) || (op == 15 && a.value);
    struct outcome result = model(op, a.value, b.value);
    result.faults |= a.faults || (b.faults && !skips);
    return result;
}

static void test_random_expressions_agree_with_the_model(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        int64_t slots[] = {draw_value(random), -draw_value(random), -draw_value(random) - 1}, value;
        g_autoptr(GString) text = g_string_new("");
        struct outcome expected = draw(random, 1 + i % 5, slots, text);
        bool ok = evaluate(text->str, slots, &value);
        if (ok == expected.faults || (ok && value != expected.value))
            expect_failed(text->str, __FILE__, __LINE__);
    }
}

static void test_random_text_gives_a_value_or_a_reason(G_GNUC_UNUSED void **state)
{
    static const char letters[] = "ab10x-~!+(),?:<&| \xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 50000; i++) {
        char text[12] = "";
        int64_t value;
        for (int j = i % 11; j >= 0; j--)
            text[j] = letters[g_rand_int(random) % (sizeof letters - 1)];
        err = (ako_error){0};
        assert_true(evaluate(text, usual, &value) == (err.message[0] == 0));
    }
}

static void test_dtypes_take_the_usual_spellings(G_GNUC_UNUSED void **state)
{
    enum dtype dtype;
    assert_true(dtype_parse("BFloat16", &dtype, NULL) && dtype == DTYPE_BF16);
    assert_true(dtype_parse("torch.float16", &dtype, NULL) && dtype == DTYPE_FP16);
    for (enum dtype each = 0; each < DTYPE_COUNT; each++)
        assert_true(dtype_parse(dtype_info(each)->name, &dtype, NULL) && dtype == each);
    expect_error(dtype_parse("float64", &dtype, &err), &err, AKO_BAD_INPUT, "use fp32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_precedence_is_that_of_c),
        cmocka_unit_test(test_functions_and_names),
        cmocka_unit_test(test_skipped_operands_cannot_fault),
        cmocka_unit_test(test_faults_and_bad_text_are_named),
        cmocka_unit_test(test_limits_are_refused),
        cmocka_unit_test(test_random_expressions_agree_with_the_model),
        cmocka_unit_test(test_random_text_gives_a_value_or_a_reason),
        cmocka_unit_test(test_dtypes_take_the_usual_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
