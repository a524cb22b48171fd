/* Candidates through the pool, NVRTC and the store. Needs no GPU. */
#include "compile/compile.h"
#include "compile/store.h"
#include "spec/spec.h"
#include "tests/support/sandbox.h"
#include <sys/resource.h>
#include <sys/wait.h>

#define EMPTY_KERNEL "extern \"C\" __global__ void kernel() {}\n"

struct bench {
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
    assert_int_equal(sandbox_setup(NULL), 0);
    g_setenv("TMPDIR", sandbox_path("."), true);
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

static int tear_down(void **state)
{
    struct bench *bench = *state;
    compiler_close(bench->compiler);
    signature_free(bench->signature);
    json_decref(bench->params);
    json_decref(bench->variant.launch);
    g_ptr_array_unref(bench->variant.include_folders);
    g_ptr_array_unref(bench->variant.flags);
    g_free(bench);
    return sandbox_teardown(NULL);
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
    assert_string_equal(build_wait(build, &outcome, &err) ? "" : err.message, "");
    if (outcome != expected)
        print_error("%s\n", build_log(build));
    assert_int_equal(outcome, expected);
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
    assert_holds(build_log(expect(submit(*state, "__global__ void other() {}"), BUILD_ERROR)),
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
    g_ptr_array_add(bench->variant.include_folders, (char *)sandbox_path("."));
    sandbox_write("value.h", "#define VALUE 3\n");
    g_autofree char *first = binary_of(compile(bench, source));
    sandbox_write("value.h", "#define VALUE 5\n");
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
    g_setenv("AKO_HOME", sandbox_path("other"), true);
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

static void test_unwritable_store_is_an_error(void **state)
{
    struct bench *bench = *state;
    sandbox_write("home/store", "");
    enum build_outcome outcome;
    ako_error err;
    assert_false(build_wait(submit(bench, EMPTY_KERNEL), &outcome, &err));
    assert_int_equal(err.status, AKO_UNAVAILABLE);
    assert_holds(err.message, "AKO_HOME");
}

static void test_full_disk_is_an_error(void **state)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    /* The process inherits the limit, and this one writes nothing meanwhile. */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max});
    enum build_outcome outcome;
    ako_error err;
    bool is_stored = build_wait(submit(*state, EMPTY_KERNEL), &outcome, &err);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(is_stored);
    assert_holds(err.message, "make room");
    assert_string_equal(sandbox_run(0, "find home -type f"), "");
}

static void test_header_saved_during_a_run_is_refused(void **state)
{
    struct bench *bench = *state;
    sandbox_write("value.h", "#define VALUE 1\n");
    sandbox_write("mine.cu",
                  "/* ako\ngrid: 1\nblock: 1\nargs: []\n*/\n#include \"value.h\"\n" EMPTY_KERNEL);
    g_autoptr(spec_t) spec =
        spec_load("rmsnorm", (const char *[]){sandbox_path("mine.cu"), NULL}, NULL);
    assert_non_null(spec);
    sandbox_write("value.h", "#define VALUE 2\n");
    enum build_outcome outcome;
    ako_error err;
    assert_false(
        build_wait(compiler_submit(bench->compiler, spec->variants->pdata[0], NULL, NULL, NULL),
                   &outcome, &err));
    assert_holds(err.message, "value.h changed");
}

static void test_rarer_traits_and_libcudacxx_mix_with_stand_ins(void **state)
{
    compile(
        *state,
        "#define LATE\n#include <stdint.h>\n#include <type_traits>\n#include <cuda/std/cstdint>\n"
        "static_assert(std::is_same_v<int64_t, cuda::std::int64_t> && INT8_MIN == -128);\n"
        "static_assert(std::conditional_t<true, std::true_type, void>::value);\n"
        "static_assert(std::is_signed_v<std::int8_t>);\n" EMPTY_KERNEL);
    compile(
        *state,
        "#define LATE\n#include <cuda/std/cstdint>\n#include <cstdint>\n#include <type_traits>\n"
        "static_assert(std::is_same<std::uint64_t, uint64_t>() && INT32_MIN < 0);\n" EMPTY_KERNEL);
}

#define CUB_KERNEL                                                                                 \
    "/* A sum. */ // of one\n#include <stdint.h>\n#include <cub/block/block_reduce.cuh>\n"         \
    "extern \"C\" __global__ void kernel(float *y)\n"                                              \
    "{ *y = cub::BlockReduce<float, BLOCK_THREADS>().Sum(y[threadIdx.x]); }"

/* BLOCK_THREADS is also a name in CUB's headers, which must not see the macro. */
static void test_precompiled_headers_change_no_byte(void **state)
{
    struct bench *bench = *state;
    json_object_set_new(bench->params, "BLOCK_THREADS", json_integer(64));
    g_autofree char *first = binary_of(compile(bench, CUB_KERNEL));
    assert_holds(sandbox_run(0, "find ako-scratch-*"), ".pch");
    json_object_set_new(bench->params, "BLOCK_THREADS", json_integer(128));
    g_autofree char *other = binary_of(compile(bench, CUB_KERNEL));
    json_object_set_new(bench->params, "BLOCK_THREADS", json_integer(64));
    g_autofree char *again = binary_of(compile(bench, CUB_KERNEL "\n"));
    assert_string_not_equal(first, other);
    assert_string_equal(first, again);
    reopen(bench);
    assert_string_equal(sandbox_run(0, "ls"), "home\n");
}

static void test_users_header_sees_params(void **state)
{
    struct bench *bench = *state;
    sandbox_write("cuda/mine.h", "static_assert(THREADS == 128 && sizeof(T) == 2);\n");
    g_ptr_array_add(bench->variant.include_folders, (char *)sandbox_path("."));
    compile(bench, "#include <cuda/mine.h>\n" EMPTY_KERNEL);
}

#define ENDLESS_KERNEL                                                                             \
    "template <int N, class A> constexpr int count = count<N - 1, A *> + count<N - 1, A *const "   \
    "*>;\n"                                                                                        \
    "template <class A> constexpr int count<0, A> = 0; int all = count<40, int>;"

/* Kills this test's pool processes, once there is one. */
static void kill_pool(void)
{
    g_autofree char *command = g_strdup_printf(
        "until pids=$(grep -ls '(ako) . %d ' /proc/[0-9]*/stat | cut -d/ -f3); [ -n \"$pids\" ] &&"
        "ls ako-scratch-* > /dev/null 2>&1; do sleep 0.05; done; sleep 0.5; kill -KILL $pids",
        getpid());
    sandbox_run(0, command);
}

static void test_death_costs_only_the_running_build(void **state)
{
    struct build *doomed = submit(*state, ENDLESS_KERNEL);
    kill_pool();
    assert_holds(build_log(expect(doomed, BUILD_ERROR)), "killed by SIGKILL");
    compile(*state, EMPTY_KERNEL);
    kill_pool();
    compile(*state, EMPTY_KERNEL "\n");
}

static void test_waiting_moves_a_build_to_the_front(void **state)
{
    g_setenv("AKO_JOBS", "1", true);
    reopen(*state);
    submit(*state, "#include <cuda/std/type_traits>\n" EMPTY_KERNEL);
    struct build *endless = submit(*state, ENDLESS_KERNEL);
    compile(*state, EMPTY_KERNEL);
    assert_false(build_is_done(endless));
    reopen(*state);
    assert_false(has_children());
}

static void test_cpu_device_tells_errors_from_what_it_lacks(void **state)
{
    struct bench *bench = *state;
    bench->target = (struct device_info){.sm = 80, .emulated = true};
    reopen(bench);
    struct build *build = compile(bench, "#include \"base/dtype.h\"\n"
                                         "__global__ void kernel(T *y, int) { *y = DTYPE_BF16; }");
    assert_step(build, 0, "symbol", "ako_entry_0");
    assert_step(build, 0, "kinds", "pi");
    expect(submit(bench, "__global__ void kernel() { asm volatile(\"pmevent 0;\"); }"),
           BUILD_UNSUPPORTED);
    expect(submit(bench, "__global__ void kernel() { nowhere(); }"), BUILD_ERROR);
}

static void test_overrun_costs_only_itself(void **state)
{
    struct bench *bench = *state;
    g_setenv("AKO_JOBS", "1", true);
    g_setenv("AKO_COMPILE_TIMEOUT", "2", true);
    reopen(bench);
    struct build *slow = submit(bench, ENDLESS_KERNEL);
    struct build *next = submit(bench, EMPTY_KERNEL);
    assert_holds(build_log(expect(slow, BUILD_TIMEOUT)), "AKO_COMPILE_TIMEOUT");
    expect(next, BUILD_OK);
}

static void test_unusable_target_is_explained(G_GNUC_UNUSED void **state)
{
    ako_error err;
    assert_null(compiler_open(&(struct device_info){.sm = 90, .driver = "11.8"}, &err));
    assert_holds(err.message, "newer than the driver");
    assert_null(compiler_open(&(struct device_info){.sm = 35}, &err));
    assert_holds(err.message, "sm_35");
    g_setenv("AKO_COMPILE_TIMEOUT", "soon", true);
    assert_null(compiler_open(&(struct device_info){.sm = 90}, &err));
    assert_int_equal(err.status, AKO_BAD_INPUT);
}

/* A skewed build that does not compile is passed over, so only this would show it. */
static void test_skewed_build_takes_any_kernel(void **state)
{
    struct bench *bench = *state;
    set_kernel(bench, "shift<T>");
    bench->variant.path = "/project/shift.cu";
    g_ptr_array_add(bench->variant.flags, "-lineinfo");
    struct build *plain = compile(
        bench, "#include <cuda/barrier>\n"
               "__device__ int calls;\n"
               "__noinline__ void count() { printf(\"bar.sync %d;\", atomicAdd(&calls, 1)); }\n"
               "template <class E> __global__ void __launch_bounds__(1024, 2) shift(E *y) {\n"
               "  __shared__ cuda::barrier<cuda::thread_scope_block> meeting;\n"
               "  if (threadIdx.x == 0) init(&meeting, blockDim.x);\n"
               "  __syncthreads();\n"
               "  E next = y[threadIdx.x + 1];\n"
               "  meeting.arrive_and_wait();\n"
               "  y[threadIdx.x] = next;\n"
               "  count();\n"
               "}\n");
    struct build *skewed =
        expect(compiler_submit_skewed(bench->compiler, &bench->variant, bench->params,
                                      bench->signature, &bench->call),
               BUILD_OK);
    json_auto_t *plain_plan = build_plan(plain), *skewed_plan = build_plan(skewed);
    assert_false(json_equal(plain_plan, skewed_plan));
    json_object_set(skewed_plan, "binary", json_object_get(plain_plan, "binary"));
    assert_true(json_equal(plain_plan, skewed_plan));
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
        TEST(test_full_disk_is_an_error),
        TEST(test_header_saved_during_a_run_is_refused),
        TEST(test_rarer_traits_and_libcudacxx_mix_with_stand_ins),
        TEST(test_precompiled_headers_change_no_byte),
        TEST(test_users_header_sees_params),
        TEST(test_death_costs_only_the_running_build),
        TEST(test_waiting_moves_a_build_to_the_front),
        TEST(test_cpu_device_tells_errors_from_what_it_lacks),
        TEST(test_overrun_costs_only_itself),
        TEST(test_unusable_target_is_explained),
        TEST(test_skewed_build_takes_any_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
