/* Candidates through the pool, NVRTC and the store. Needs no GPU. */
#include "compile/compile.h"
#include "compile/store.h"
#include <ftw.h>
#include <glib/gstdio.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/wait.h>
#undef fail
#include <cmocka.h>

#define EMPTY_KERNEL "extern \"C\" __global__ void kernel() {}\n"

struct bench {
    char *home;
    struct device_info target;
    struct compiler *compiler;
    struct signature *signature;
    struct call call;
    json_t *params;
    struct variant variant;
};

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, 0, NULL);
    assert_non_null(json);
    return json;
}

static void set_kernel(struct bench *bench, const char *kernel)
{
    json_decref(bench->variant.launch);
    bench->variant.launch = json_pack("{s[{ss}]}", "steps", "kernel", kernel);
}

static void reopen(struct bench *bench)
{
    compiler_close(bench->compiler);
    bench->compiler = compiler_open(&bench->target, NULL);
    assert_non_null(bench->compiler);
}

static int set_up(void **state)
{
    struct bench *bench = *state = g_new0(struct bench, 1);
    bench->home = g_dir_make_tmp("ako-test-XXXXXX", NULL);
    g_setenv("AKO_HOME", bench->home, true);
    g_unsetenv("AKO_COMPILE_TIMEOUT");
    g_unsetenv("AKO_JOBS");
    bench->target = (struct device_info){.sm = 90};
    json_auto_t *signature =
        parse("{'op': 'copy', 'dtype': 'bf16', 'axes': [{'name': 'rows', 'kind': 'dynamic'},"
              "{'name': 'width', 'kind': 'fixed'}, {'name': 'total', 'kind': 'fixed'},"
              "{'name': 'style', 'kind': 'option', 'choices': ['plain', 'fancy']}],"
              "'tensors': [{'name': 'y', 'dtype': 'bf16', 'shape': ['rows'], 'output': true}]}");
    bench->signature = signature_parse(signature, NULL);
    bench->call = (struct call){.axes = {7, 64, 1LL << 40, 1}};
    bench->params = parse("{'THREADS': 128, 'TYPE': 'short'}");
    bench->variant = (struct variant){.path = "/project/my \"new\" kernel.cu",
                                      .include_folders = g_ptr_array_new(),
                                      .flags = g_ptr_array_new()};
    set_kernel(bench, "kernel");
    reopen(bench);
    return !bench->signature;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    compiler_close(bench->compiler);
    nftw(bench->home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    signature_free(bench->signature);
    json_decref(bench->params);
    json_decref(bench->variant.launch);
    g_ptr_array_unref(bench->variant.include_folders);
    g_ptr_array_unref(bench->variant.flags);
    g_free(bench->home);
    g_free(bench);
    return 0;
}

static struct build *submit(struct bench *bench, const char *source)
{
    bench->variant.source = (char *)source;
    return compiler_submit(bench->compiler, &bench->variant, bench->params, bench->signature,
                           &bench->call);
}

static struct build *expect(struct build *build, enum build_outcome expected)
{
    enum build_outcome outcome;
    ako_error err;
    if (!build_wait(build, &outcome, &err))
        fail_msg("%s", err.message);
    if (outcome != expected)
        fail_msg("outcome %d, not %d: %s", outcome, expected, build_log(build));
    return build;
}

static struct build *compile(struct bench *bench, const char *source)
{
    return expect(submit(bench, source), BUILD_OK);
}

static char *binary_of(const struct build *build)
{
    json_auto_t *plan = build_plan(build);
    return g_strdup(json_string_value(json_object_get(plan, "binary")));
}

static void assert_step(const struct build *build, int step, const char *key, const char *expected)
{
    json_auto_t *plan = build_plan(build);
    const json_t *found =
        json_object_get(json_array_get(json_object_get(plan, "steps"), step), key);
    assert_string_equal(json_string_value(found), expected);
}

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in '%s'", part, text);
}

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void test_names_are_in_scope(void **state)
{
    compile(*state, "static_assert(sizeof(T) == 2 && sizeof(TYPE) == 2);\n"
                    "static_assert(WIDTH == 64 && sizeof WIDTH == 4 && TOTAL == 1LL << 40);\n"
                    "static_assert(STYLE == FANCY && STYLE != PLAIN);\n"
                    "#if THREADS != 128 || !defined(__CUDA_ARCH_FEAT_SM90_ALL)\n#error\n#endif\n"
                    "constexpr int ROWS = 0;\n" EMPTY_KERNEL);
}

static void test_kinds_follow_the_parameters(void **state)
{
    struct build *build = compile(
        *state, "struct pair { int a, b; }; enum mode : unsigned char { ON };\n"
                "extern \"C\" __global__ void kernel(const T *__restrict__, pair *const, float,"
                "double, bool, signed char, short, const int, long, long long, unsigned char,"
                "unsigned short, unsigned, size_t, pair, T, mode) {}");
    assert_step(build, 0, "kinds", "ppfdbchillCHIL??C");
    assert_step(build, 0, "symbol", "kernel");
}

static void test_each_step_gets_its_symbol(void **state)
{
    struct bench *bench = *state;
    json_decref(bench->variant.launch);
    bench->variant.launch = parse("{'steps': [{'kernel': 'my::plain'}, {'kernel': 'my::plain'},"
                                  "{'kernel': 'fill<T, THREADS>'}]}");
    struct build *build = compile(bench, "namespace my { __global__ void plain() {} }\n"
                                         "template <class U, int N> __global__ void fill(U *) {}");
    assert_step(build, 1, "symbol", "_ZN2my5plainEv");
    assert_step(build, 1, "kinds", "");
    assert_step(build, 2, "symbol", "_Z4fillI13__nv_bfloat16Li128EEvPT_");
    assert_step(build, 2, "kinds", "p");
}

static void test_inline_code_keeps_its_own_names(void **state)
{
    struct bench *bench = *state;
    bench->variant.is_inline = true;
    set_kernel(bench, "fill<T, THREADS, WIDTH>");
    struct build *build =
        compile(bench, "typedef int T;\n#define WIDTH 3\n"
                       "template <class U, int THREADS, int N> __global__ void fill(U *, T) {}");
    assert_step(build, 0, "symbol", "_Z4fillI13__nv_bfloat16Li128ELi64EEvPT_i");
}

static void test_standard_headers_can_be_included(void **state)
{
    compile(*state,
            "#include <stdint.h>\n#include <cstdint>\n#include <math.h>\n#include <cmath>\n"
            "#include <float.h>\n#include <limits.h>\n#include <stddef.h>\n#include <assert.h>\n"
            "#include <type_traits>\n#include <limits>\n#include <cuda.h>\n"
            "#include <cuda_runtime.h>\n#include <cuda_fp8.h>\n#include \"base/dtype.h\"\n"
            "struct pair { int8_t a; std::uint64_t b; };\n"
            "static_assert(offsetof(pair, b) == 8 && INT32_MAX == INT_MAX && DTYPE_FP32 == 0);\n"
            "static_assert(std::is_same_v<T, __nv_bfloat16> && sizeof(CUtensorMap) == 128);\n"
            "static_assert(FLT_MAX == std::numeric_limits<float>::max() && INFINITY > DBL_MAX);\n"
            "extern \"C\" __global__ void kernel(float *y) { *y = std::exp(*y * M_PI) + NAN; }");
}

static void test_what_the_quick_attempt_lacks_still_compiles(void **state)
{
    struct bench *bench = *state;
    bench->signature->dtype = DTYPE_FP32;
    compile(bench, "extern \"C\" __global__ void kernel(half *y, cudaTextureObject_t texture)\n"
                   "{ *y = tex1Dfetch<float>(texture, 0); }");
}

static void test_own_code_needs_no_signature(void **state)
{
    struct bench *bench = *state;
    bench->variant.source = "struct T;" EMPTY_KERNEL;
    expect(compiler_submit(bench->compiler, &bench->variant, NULL, NULL, NULL), BUILD_OK);
}

static void test_error_names_the_users_line(void **state)
{
    struct build *build = submit(*state, "static int unused;\n\nint x = nowhere;\n" EMPTY_KERNEL);
    const char *log = build_log(expect(build, BUILD_ERROR));
    assert_ptr_equal(strstr(log, "/project/my \"new\" kernel.cu(3): error"), log);
    assert_contains(build_log(expect(submit(*state, "__global__ void other() {}"), BUILD_ERROR)),
                    "'kernel' key");
}

static void test_source_need_not_be_utf8(void **state)
{
    compile(*state, "// caf\xe9\n" EMPTY_KERNEL "// ends in \\");
}

static void test_only_what_is_compiled_in_makes_a_new_build(void **state)
{
    struct bench *bench = *state;
    struct build *first = submit(bench, EMPTY_KERNEL);
    bench->call.axes[0]++;
    assert_ptr_equal(submit(bench, EMPTY_KERNEL), first);
    bench->call.axes[1]++;
    assert_ptr_not_equal(submit(bench, EMPTY_KERNEL), first);
}

static void test_store_hit_starts_no_process(void **state)
{
    json_auto_t *first = build_plan(compile(*state, EMPTY_KERNEL));
    assert_true(has_children());
    reopen(*state);
    json_auto_t *second = build_plan(compile(*state, EMPTY_KERNEL));
    assert_false(has_children());
    assert_true(json_equal(first, second));
}

static void test_flags_and_headers_are_part_of_the_key(void **state)
{
    struct bench *bench = *state;
    const char *source = "#include \"value.h\"\n"
                         "extern \"C\" __global__ void kernel(float *y) { *y = VALUE / *y; }";
    g_autofree char *header = g_build_filename(bench->home, "value.h", NULL);
    g_ptr_array_add(bench->variant.include_folders, bench->home);
    g_file_set_contents(header, "#define VALUE 3\n", -1, NULL);
    g_autofree char *first = binary_of(compile(bench, source));
    g_file_set_contents(header, "#define VALUE 5\n", -1, NULL);
    bench->variant.hash[0] = '1';
    g_autofree char *edited = binary_of(compile(bench, source));
    g_ptr_array_add(bench->variant.flags, "--use_fast_math");
    g_autofree char *fast = binary_of(compile(bench, source));
    assert_string_not_equal(first, edited);
    assert_string_not_equal(edited, fast);
}

static void test_bytes_do_not_depend_on_paths(void **state)
{
    struct bench *bench = *state;
    const char *source = "namespace { __device__ int count; }\n"
                         "static __global__ void kernel(int *y) { assert(y); *y = count++; }";
    g_autofree char *here = binary_of(compile(bench, source));
    g_autofree char *other_home = g_build_filename(bench->home, "other", NULL);
    g_setenv("AKO_HOME", other_home, true);
    reopen(bench);
    bench->variant.path = "/elsewhere/my \"new\" kernel.cu";
    g_autofree char *there = binary_of(compile(bench, source));
    assert_string_equal(here, there);
}

static void test_damaged_binary_is_rebuilt(void **state)
{
    g_autofree char *binary = binary_of(compile(*state, EMPTY_KERNEL));
    g_autofree char *path = store_binary_path(binary);
    assert_int_equal(truncate(path, 100), 0);
    assert_false(store_has_binary(binary));
    reopen(*state);
    compile(*state, EMPTY_KERNEL);
    assert_true(store_has_binary(binary));
}

static void test_damaged_record_is_rebuilt(void **state)
{
    compile(*state, EMPTY_KERNEL);
    g_autofree char *folder = store_path("records");
    g_autoptr(GDir) records = g_dir_open(folder, 0, NULL);
    g_autofree char *path = g_build_filename(folder, g_dir_read_name(records), NULL);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    strstr(text, "\"kernel\"")[1] = 'c';
    for (gssize length = 0; length >= -1; length--) {
        g_file_set_contents(path, text, length, NULL);
        reopen(*state);
        assert_step(compile(*state, EMPTY_KERNEL), 0, "symbol", "kernel");
    }
}

static void assert_cannot_store(struct bench *bench)
{
    enum build_outcome outcome;
    ako_error err;
    assert_false(build_wait(submit(bench, EMPTY_KERNEL), &outcome, &err));
    assert_int_equal(err.status, AKO_UNAVAILABLE);
    assert_contains(err.message, "AKO_HOME");
}

static void test_unwritable_store_is_an_error(void **state)
{
    g_autofree char *path = store_path("");
    g_file_set_contents(path, "", 0, NULL);
    assert_cannot_store(*state);
}

static void test_overrun_costs_only_itself(void **state)
{
    struct bench *bench = *state;
    g_setenv("AKO_JOBS", "1", true);
    g_setenv("AKO_COMPILE_TIMEOUT", "2", true);
    reopen(bench);
    struct build *slow = submit(
        bench, "template <int N, class A> constexpr int count = count<N - 1, A *> + count<N - 1, A "
               "*const *>;\n"
               "template <class A> constexpr int count<0, A> = 0; int all = count<40, int>;");
    struct build *next = submit(bench, EMPTY_KERNEL);
    assert_contains(build_log(expect(slow, BUILD_TIMEOUT)), "AKO_COMPILE_TIMEOUT");
    expect(next, BUILD_OK);
}

static void test_unusable_target_is_explained(G_GNUC_UNUSED void **state)
{
    ako_error err;
    assert_null(compiler_open(&(struct device_info){.sm = 90, .driver = "11.8"}, &err));
    assert_contains(err.message, "newer than the driver");
    assert_null(compiler_open(&(struct device_info){.sm = 35}, &err));
    assert_contains(err.message, "sm_35");
    g_setenv("AKO_COMPILE_TIMEOUT", "soon", true);
    assert_null(compiler_open(&(struct device_info){.sm = 90}, &err));
    assert_int_equal(err.status, AKO_BAD_INPUT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_names_are_in_scope),
        TEST(test_kinds_follow_the_parameters),
        TEST(test_each_step_gets_its_symbol),
        TEST(test_inline_code_keeps_its_own_names),
        TEST(test_standard_headers_can_be_included),
        TEST(test_what_the_quick_attempt_lacks_still_compiles),
        TEST(test_own_code_needs_no_signature),
        TEST(test_error_names_the_users_line),
        TEST(test_source_need_not_be_utf8),
        TEST(test_only_what_is_compiled_in_makes_a_new_build),
        TEST(test_store_hit_starts_no_process),
        TEST(test_flags_and_headers_are_part_of_the_key),
        TEST(test_bytes_do_not_depend_on_paths),
        TEST(test_damaged_binary_is_rebuilt),
        TEST(test_damaged_record_is_rebuilt),
        TEST(test_unwritable_store_is_an_error),
        TEST(test_overrun_costs_only_itself),
        TEST(test_unusable_target_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
