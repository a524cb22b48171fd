#include "tests/support/toy_bundle.h"

#include "device/cuda_driver.h"
#include "runtime/catalog.h"
#include "tests/support/toy_op.h"

ako_error err;
struct fake_cuda *fake;
json_t *catalog;
ako_cache *cache;
ako_op *op;

#define MAPS                                                                                       \
    "{'scratch': [{'name': 'copy', 'bytes': 'rows * 128'}],"                                       \
    " 'maps': [{'name': 'x_tiles', 'of': 'x', 'sizes': ['rows', 'hidden'], 'swizzle': ['64'],"     \
    "           'strides': ['x.stride0'], 'box': ['rows', '32']},"                                 \
    "          {'name': 'copy_tiles', 'of': 'copy', 'sizes': ['rows', '48'], 'swizzle': ['0'],"    \
    "           'strides': ['56'], 'box': ['1', '8']}],"                                           \
    " 'steps': [{'symbol': 'fake3_maps', 'kinds': 'mim', 'args': ['x_tiles', 'rows', "             \
    "'copy_tiles']}]}"

void toy_add_entry(const char *id, const char *changes, int low, int high, const char *plan)
{
    json_t *shape =
        json_pack("{si si si ss}", "rows", high, "hidden", 64, "pages", 2, "style", "fancy");
    json_object_update_new(shape, json_from(changes));
    json_t *entry = json_pack(
        "{ss ss ss ss ss so s{s{s[ii] s[ii]} si} so ss sI}", "id", id, "device", FAKE_CUDA_NAME,
        "dtype", "bf16", "timing", g_str_equal(id, "chained") ? id : "lone", "variant", "v",
        "shape", shape, "serves", "axes", "rows", low, high, "pages", 1, 50, "max_span", 2000,
        "plan", json_from(plan), "file", "binary", "checksum",
        checksum_end(checksum_add(CHECKSUM_START, (const guchar *)"code", 4)));
    json_array_append_new(json_object_get(catalog, "entries"), entry);
}

void toy_open(ako_options options)
{
    ako_close(cache);
    options.bundle = sandbox_path("bundle");
    cache = ako_open(&options, &err);
    op = cache ? ako_get_op(cache, "toy", &err) : NULL;
}

void toy_save_and_open(ako_options options)
{
    json_dump_file(catalog, sandbox_path("bundle/toy.json"), 0);
    toy_open(options);
}

void toy_enter_gpu(int ordinal)
{
    const struct cuda_driver *driver = cuda_driver(NULL);
    CUcontext context = NULL;
    if (ordinal >= 0)
        driver->DevicePrimaryCtxRetain(&context, ordinal);
    driver->CtxSetCurrent(context);
}

int toy_setup(void **state)
{
    sandbox_setup(state);
    fake = fake ?: fake_cuda_load();
    *fake = (struct fake_cuda){.sm = 90};
    toy_enter_gpu(0);
    catalog = json_from("{'format': 1, 'op': 'toy', 'entries': [],"
                        " 'signatures': [" TOY_SIGNATURE("bf16") ", " TOY_SIGNATURE("fp16") "]}");
    toy_add_entry("dense", "{}", 9, 15, ONE_STEP("rows != 13"));
    toy_add_entry("plain", "{'style': 'plain'}", 9, 16, ONE_STEP("1"));
    toy_add_entry("one", "{}", 1, 1, ONE_STEP("x.align >= 32"));
    toy_add_entry("strided", "{'x.stride0': 128}", 9, 16, ONE_STEP("1"));
    toy_add_entry("fused", "{'x.stride0': 128, 'y.stride0': 128}", 9, 16, ONE_STEP("1"));
    toy_add_entry("unaligned", "{'x.align': 2}", 9, 16, ONE_STEP("1"));
    toy_add_entry("in_place", "{'y.in_place': 1}", 9, 16, ONE_STEP("1"));
    toy_add_entry("scratch", "{}", 3, 4, TWO_STEPS);
    toy_add_entry("maps", "{}", 2, 2, MAPS);
    toy_add_entry("chained", "{}", 9, 16, ONE_STEP("1"));
    sandbox_write("bundle/binary", "code");
    toy_save_and_open((ako_options){0});
    return op ? 0 : -1;
}

int toy_teardown(void **state)
{
    g_clear_pointer(&cache, ako_close);
    json_decref(catalog);
    return sandbox_teardown(state);
}

const struct toy_call usual = {.rows = 12,
                               .hidden = 64,
                               .pages = 3,
                               .is_fancy = true,
                               .x = 1 << 20,
                               .w = 2 << 20,
                               .y = 3 << 20,
                               .eps = 1e-5F,
                               .top = 7};

ako_call *toy_describe(struct described *self, struct toy_call toy)
{
    *self = (struct described){{toy.rows, toy.hidden},
                               {toy.pages, toy.hidden / 2},
                               {{toy.x_stride, 1}, {toy.y_stride, 1}},
                               {toy.eps, toy.top},
                               {{GSIZE_TO_POINTER(toy.x), AKO_BF16, 2, self->shape,
                                 toy.x_stride ? self->strides[0] : NULL},
                                {GSIZE_TO_POINTER(toy.w), AKO_FP32, 2, self->w_shape, NULL},
                                {GSIZE_TO_POINTER(toy.y), AKO_BF16, 2, self->shape,
                                 toy.y_stride ? self->strides[1] : NULL}},
                               {self->tensors, 3, self->scalars, 2,
                                toy.is_fancy ? "style=fancy" : "style=plain",
                                .scratch = toy.scratch, .scratch_bytes = toy.scratch_bytes}};
    return &self->call;
}

bool toy_launch(const ako_call *call)
{
    fake->launch_count = 0;
    return ako_launch(op, call, &err) == AKO_OK;
}
