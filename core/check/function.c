#include "check/function.h"
#include "base/safetensors.h"
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* A file in memory, which another process can open and which no kill leaves behind. */
typedef struct shared_file {
    int descriptor;
    char path[64];
} shared_file;

static shared_file shared_file_new(void)
{
    shared_file file = {.descriptor = memfd_create("ako", MFD_CLOEXEC)};
    g_snprintf(file.path, sizeof file.path, "/proc/%d/fd/%d", getpid(), file.descriptor);
    return file;
}

static void shared_file_clear(shared_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(shared_file, shared_file_clear)

static bool write_inputs(const struct rig *rig, const struct sample *sample, int descriptor,
                         ako_error *err)
{
    const struct tensor *tensors = rig->signature->tensors;
    struct device *device = rig->harness.device;
    json_auto_t *header = json_object();
    int64_t starts[MAX_TENSORS], ends[MAX_TENSORS], end = 0;
    /* The widest types go first, so that each tensor is aligned. */
    for (int bits = 64; bits >= 4; bits /= 2)
        for (int i = 0; !tensors[i].is_output; i++) {
            if (dtype_info(tensors[i].dtype)->bits != bits)
                continue;
            starts[i] = end;
            safetensors_declare(header, tensors[i].name, tensors[i].dtype, tensors[i].rank,
                                sample->call.tensors[i].extents, &end);
            ends[i] = end;
        }
    g_autoptr(GString) preamble = safetensors_preamble(header);
    size_t size = preamble->len + end;
    char *memory = ftruncate(descriptor, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        return fail(err, AKO_UNAVAILABLE, "cannot hand the inputs to PyTorch: %s",
                    g_strerror(errno));
    memcpy(memory, preamble->str, preamble->len);
    bool ok = true;
    for (int i = 0; ok && !tensors[i].is_output; i++)
        ok = device->ops->read(device, memory + preamble->len + starts[i],
                               sample->call.tensors[i].address, ends[i] - starts[i], err);
    munmap(memory, size);
    return ok;
}

static json_t *describe_numbers(const struct signature *signature, const struct call *call)
{
    json_t *numbers = call_to_json(signature, call);
    for (int i = 0; i < signature->scalar_count; i++)
        json_object_set_new(numbers, signature->scalars[i].name,
                            signature->scalars[i].dtype == DTYPE_FP32
                                ? json_real((float)call->scalars[i])
                                : json_integer((json_int_t)call->scalars[i]));
    return numbers;
}

static json_t *describe(const struct rig *rig, const struct sample *sample)
{
    const struct signature *signature = rig->signature;
    json_t *inputs = json_array(), *outputs = json_array();
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (!tensor->is_output) {
            json_array_append(inputs,
                              json_array_get(json_object_get(signature->json, "tensors"), i));
            continue;
        }
        json_t *shape = json_array();
        for (int k = 0; k < tensor->rank; k++)
            json_array_append_new(shape, json_integer(sample->call.tensors[i].extents[k]));
        json_array_append_new(outputs, json_pack("{ss ss so}", "name", tensor->name, "dtype",
                                                 dtype_info(tensor->dtype)->name, "shape", shape));
    }
    return json_pack("{sO so so so}", "reference", rig->function, "inputs", inputs, "outputs",
                     outputs, "numbers", describe_numbers(signature, &sample->call));
}

static bool read_expected(struct rig *rig, struct sample *sample, const char *path, ako_error *err)
{
    struct device *device = rig->harness.device;
    g_auto(safetensors) file = {0};
    bool ok = safetensors_open(&file, path, err);
    for (int i = 0; ok && i < rig->signature->tensor_count; i++) {
        struct stored_tensor stored;
        ok =
            !rig->signature->tensors[i].is_output ||
            (safetensors_find(&file, rig->signature->tensors[i].name, &stored, err) &&
             harness_reserve(&rig->harness, &sample->oracle[i], stored.bytes, err) &&
             device->ops->write(device, sample->oracle[i].address, stored.data, stored.bytes, err));
    }
    return ok;
}

static bool explain_failure(const struct rig *rig, const struct sample *sample, ako_error *err)
{
    json_auto_t *shape = call_to_json(rig->signature, &sample->call);
    g_autofree char *text = spec_shape_text(shape);
    const char *path = json_string_value(json_object_get(rig->function, "path"));
    if (err->status == AKO_UNAVAILABLE)
        return fail_within(err, "%s: the reference is in PyTorch: ", path);
    return fail_within(err, "%s: the reference failed on %s inputs at %s: ", path,
                       sample->recipe.name, text);
}

bool function_solve(struct rig *rig, struct sample *sample, int runs, ako_error *err)
{
    if (sample->is_solved && sample->runs >= runs)
        return true;
    g_auto(shared_file) inputs = shared_file_new();
    g_auto(shared_file) expected = shared_file_new();
    if (!write_inputs(rig, sample, inputs.descriptor, err))
        return false;
    json_auto_t *request = describe(rig, sample);
    bool is_timed = sample == &rig->timed && runs == FUNCTION_FEW_RUNS;
    json_object_update_new(request,
                           json_pack("{si sb ss ss}", "runs", runs, "timed", is_timed,
                                     "inputs_file", inputs.path, "expected_file", expected.path));
    json_auto_t *answer = rig->ask_function(request, err);
    if (!answer)
        return explain_failure(rig, sample, err);
    rig->reductions.has_max |= json_is_true(json_object_get(answer, "selects"));
    sample->runs = runs;
    sample->is_solved = read_expected(rig, sample, expected.path, err);
    return sample->is_solved;
}
