/* Exported C beside libako, on a stand-in for the driver and a made-up bundle. */
#include "tests/support/toy_bundle.h"

#include "device/cuda_driver.h"
#include "export/export.h"
#include <dlfcn.h>

static struct toy_call draw_call(GRand *random, char *scratch)
{
#define PICK(...)                                                                                  \
    ((int64_t[]){__VA_ARGS__})[g_rand_int(random) % (sizeof((int64_t[]){__VA_ARGS__}) / 8)]
    struct toy_call toy = usual;
    toy.rows = PICK(0, 1, 2, 3, 4, 8, 9, 12, 12, 13, 15, 16, 17, -1);
    toy.hidden = PICK(64, 64, 64, 64, 64, 64, 64, 63, 32);
    toy.pages = PICK(1, 3, 3, 50, 51);
    toy.is_fancy = PICK(0, 1, 1, 1);
    toy.x += PICK(0, 0, 0, 0, 1, 2, 16, 32);
    toy.y = PICK(usual.y, usual.y, usual.y, toy.x, toy.x + 128, toy.x + 144, toy.w - 1536, 0);
    toy.x_stride = PICK(0, 0, 0, 0, 64, 72, 128, 128, 200, 63);
    toy.y_stride = PICK(0, 0, 0, 64, toy.x_stride);
    toy.eps = PICK(1, 1, 1, 1, 1000, 1001) * 1e-6F;
    toy.top = (int)PICK(0, 7, 7, 255, 256, 301);
    toy.scratch = scratch + PICK(0, 1);
    toy.scratch_bytes = PICK(1535, 1536, 4000);
    return toy;
}

static void *build_export(void)
{
    json_auto_t *catalogs = json_pack("[O]", catalog);
    json_t *entries = json_object_get(catalog, "entries");
    json_array_remove(entries, json_array_size(entries) - 1);
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_object_set_new(json_array_get(entries, i), "file",
                            json_string(sandbox_path("bundle/binary")));
    expect_ok(export_source(catalogs, sandbox_path("kernels"), &err), &err);
    sandbox_run(0, "cc -std=c11 -O1 -Wall -Wextra -pedantic -Werror -shared -fPIC -I. -I\"$ROOT\" "
                   "-isystem \"${CUDA_HOME:-/usr/local/cuda}/include\" -isystem "
                   "\"$ROOT/.toolchain/cuda/include\" "
                   "kernels.c \"$ROOT/tests/fixtures/export/toy_call.c\" -o kernels.so "
                   "\"$(dirname \"$(command -v ako)\")/../tests/fake_cuda/libcuda.so.1\"");
    return dlopen(sandbox_path("kernels.so"), RTLD_NOW);
}

static void test_exported_code_launches_and_refuses_what_libako_does(G_GNUC_UNUSED void **state)
{
    void *library = build_export();
    assert_non_null(library);
    int (*exported)(const struct toy_call *) = dlsym(library, "toy_call");
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    char scratch[4096];
    int launched = 0;
    for (int i = 0; i < 100000; i++) {
        struct toy_call toy = draw_call(random, scratch);
        bool ok = toy_launch(toy_describe(&(struct described){0}, toy));
        struct fake_cuda expected = *fake;
        fake->launch_count = 0;
        int result = exported(&toy);
        if (ok != (result == CUDA_SUCCESS) ||
            (!ok && (err.status == AKO_NOT_TUNED) != (result == CUDA_ERROR_NOT_SUPPORTED)))
            expect_failed(ok ? "only libako takes a call" : err.message, __FILE__, __LINE__);
        assert_int_equal(fake->launch_count, expected.launch_count);
        assert_memory_equal(fake->launches, expected.launches, sizeof expected.launches);
        launched += expected.launch_count > 0;
    }
    assert_true(launched > 1000);
    exported(NULL);
    dlclose(library);
}

static void test_export_replaces_only_its_own_files(G_GNUC_UNUSED void **state)
{
    json_auto_t *catalogs = json_pack("[O]", catalog);
    sandbox_write("mine.c", "int mine;");
    expect_error(export_source(catalogs, sandbox_path("mine"), &err), &err, AKO_BAD_INPUT,
                 "not written by ako");
    expect_error(export_source(catalogs, sandbox_path("a-b"), &err), &err, AKO_BAD_INPUT,
                 "identifier");
    sandbox_write("toy.json", "{}");
    expect_error(export_bundle(catalogs, sandbox_path("."), &err), &err, AKO_BAD_INPUT,
                 "not part of a bundle");
    assert_string_equal(sandbox_read("mine.c"), "int mine;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(test_exported_code_launches_and_refuses_what_libako_does),
        toy_test(test_export_replaces_only_its_own_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
