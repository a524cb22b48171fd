/* The CUDA device, on a stand-in for the driver. */
#include "tests/support/expect.h"

#include "device/device.h"
#include "tests/fake_cuda/fake_cuda.h"

static ako_error err;
static struct fake_cuda *fake;

static const struct launch usual = {.grid = {4, 1, 1}, .block = {64, 1, 1}, .cluster = {1, 1, 1}};

static bool time_a_kernel(struct device *device, void *module)
{
    struct launch launch = usual;
    void *graph = NULL;
    double time_us = 0;
    if (!device->ops->function(device, module, "kernel", &launch.function, &err) ||
        !device->ops->record_begin(device, &err))
        return false;
    bool ok = device->ops->launch(device, &launch, &err);
    ok = device->ops->record_end(device, &graph, ok ? &err : NULL) && ok &&
         device->ops->replay(device, graph, &time_us, &err);
    device->ops->discard(device, graph);
    assert_true(!ok || time_us == 250);
    return ok;
}

/* Uses each of the device's operations. */
static bool use_everything(void)
{
    struct device *device = device_open("cuda:1", &err);
    if (!device)
        return false;
    struct buffer buffer = {0};
    void *module = NULL;
    char bytes[4];
    bool ok = device->ops->start(device, &err) && device->ops->allocate(device, 5, &buffer, &err) &&
              device->ops->fill(device, buffer.address, 'a', 2, &err) &&
              device->ops->write(device, buffer.address + 2, "b", 1, &err) &&
              device->ops->read(device, bytes, buffer.address, 4, &err) &&
              device->ops->load(device, "Makefile", &module, &err) && time_a_kernel(device, module);
    assert_true(!ok || strcmp(bytes, "aab") == 0);
    device->ops->unload(device, module);
    device->ops->release(device, &buffer);
    device->ops->close(device);
    return ok;
}

/* First, while the driver is not yet loaded. */
static void test_a_driver_that_fails_to_load_names_the_cpu_device(G_GNUC_UNUSED void **state)
{
    struct device *device;
    for (fake->fail_at = 1; fake->calls = 0, !(device = device_open("cuda", &err)); fake->fail_at++)
        expect_error(device, &err, AKO_UNAVAILABLE, "--device cpu");
    assert_true(fake->fail_at > 1);
    device->ops->close(device);
}

static void test_any_call_may_fail_without_a_leak(G_GNUC_UNUSED void **state)
{
    fake->calls = fake->fail_at = 0;
    expect_ok(use_everything(), &err);
    for (long total = fake->calls; total > 0; total--) {
        *fake = (struct fake_cuda){.sm = 90, .fail_at = total};
        if (!use_everything())
            assert_non_null(strstr(err.message, "fake failure (CUDA_ERROR_FAKE in cu"));
        assert_int_equal(fake->live, 0);
    }
    fake->fail_at = 0;
}

static bool launch_on(int sm, const struct launch *wanted)
{
    struct launch launch = *wanted;
    void *module = NULL;
    fake->sm = sm;
    fake->launch_count = 0;
    struct device *device = device_open("cuda", &err);
    assert_true(device->ops->start(device, &err) &&
                device->ops->load(device, "Makefile", &module, &err));
    expect_ok(device->ops->function(device, module, "kernel", &launch.function, &err), &err);
    bool ok = device->ops->launch(device, &launch, &err);
    device->ops->unload(device, module);
    device->ops->close(device);
    return ok;
}

static void test_clusters_and_chaining_need_sm_90(G_GNUC_UNUSED void **state)
{
    struct launch launch = usual;
    launch.chained = true;
    assert_true(launch_on(80, &launch) && !fake->launches[0].chained);
    launch.cluster[0] = 2;
    expect_error(launch_on(80, &launch), &err, AKO_RULED_OUT, "clusters need sm_90");
    assert_true(launch_on(90, &launch) && fake->launches[0].chained);
    assert_int_equal(fake->launches[0].cluster[0], 2);
}

static void test_a_block_too_large_for_the_card_is_ruled_out(G_GNUC_UNUSED void **state)
{
    struct launch launch = usual;
    launch.shared_bytes = 200 << 10;
    assert_true(launch_on(90, &launch));
    launch.shared_bytes = 228 << 10;
    expect_error(launch_on(90, &launch), &err, AKO_RULED_OUT, "shared memory");
    launch.block[0] = 1024;
    expect_error(launch_on(90, &launch), &err, AKO_RULED_OUT, "512 threads");
}

static void test_names_and_descriptions(G_GNUC_UNUSED void **state)
{
    expect_error(device_open("cuda:2", &err), &err, AKO_UNAVAILABLE, "has 2 GPUs");
    expect_error(device_open("cuda:-1", &err), &err, AKO_BAD_INPUT, "cuda:N");
    struct device *device = device_open("cuda:1", &err);
    struct device_info info;
    struct buffer buffer;
    json_auto_t *json = device_info_to_json(&device->info);
    expect_ok(device_info_from_json(json, &info, &err), &err);
    assert_string_equal(info.uuid, "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
    assert_string_equal(info.driver, "13.0");
    assert_int_equal(info.memory_bytes, INT64_C(16) << 30);
    expect_error(device->ops->allocate(device, INT64_MAX, &buffer, &err), &err, AKO_NO_MEMORY,
                 "it has 17.2 GB");
    device->ops->close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_driver_that_fails_to_load_names_the_cpu_device),
        cmocka_unit_test(test_any_call_may_fail_without_a_leak),
        cmocka_unit_test(test_clusters_and_chaining_need_sm_90),
        cmocka_unit_test(test_a_block_too_large_for_the_card_is_ruled_out),
        cmocka_unit_test(test_names_and_descriptions),
    };
    fake = fake_cuda_load();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
