/* What is the same for every device. */
#include "device/device.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool device_parse_name(const char *name, int *ordinal, ako_error *err)
{
    static const char prefix[] = "cuda:";
    *ordinal = strcmp(name, "cpu") == 0 ? DEVICE_CPU : 0;
    if (*ordinal == DEVICE_CPU || strcmp(name, "cuda") == 0)
        return true;
    const char *number = strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : "";
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > 4 || number[digits])
        return fail(err, AKO_BAD_INPUT, "unknown device '%s'; use cuda, cuda:N or cpu", name);
    *ordinal = (int)strtol(number, NULL, 10);
    return true;
}

struct device *device_open(const char *name, ako_error *err)
{
    int ordinal;
    if (!device_parse_name(name, &ordinal, err))
        return NULL;
    return ordinal == DEVICE_CPU ? device_open_cpu(err) : device_open_cuda(ordinal, err);
}

static bool load_routine(struct device *device, enum routine routine, void **function,
                         ako_error *err)
{
    return device->ops->library ? device->ops->library(device, routine, function, err)
                                : fail(err, AKO_RULED_OUT, "it calls a library that needs a GPU");
}

bool device_has_library(struct device *device, const json_t *plan)
{
    const char *name = plan_library(plan);
    enum routine routine;
    void *function;
    return !name ||
           (plan_routine(name, &routine, NULL) && load_routine(device, routine, &function, NULL));
}

static bool load_step(struct device *device, void *module, struct plan_step *step, const char *path,
                      ako_error *err)
{
    if (step->routine)
        return load_routine(device, step->routine, &step->function, err);
    return step->symbol ? device->ops->function(device, module, step->symbol, &step->function, err)
                        : fail(err, AKO_BAD_INPUT, "the plan names no symbol in %s", path);
}

bool device_load_plan(struct device *device, struct plan *plan, const char *path, ako_error *err)
{
    void *module;
    if (!device->ops->load(device, path, &module, err))
        return false;
    for (int i = 0; i < plan->step_count; i++) {
        if (!load_step(device, module, &plan->steps[i], path, err)) {
            device->ops->unload(device, module);
            return false;
        }
    }
    plan->module = module;
    return true;
}

bool device_run_plan(struct device *device, const struct plan *plan, const struct call *call,
                     const int64_t *scratch, bool chained, ako_error *err)
{
    struct launch launch;
    for (int i = 0; i < plan->step_count; i++)
        if (!plan_bind(plan, i, call, scratch, chained, &launch, err) ||
            !device->ops->launch(device, &launch, err))
            return false;
    return true;
}

static const char info_format[] = "{s:s, s:s, s:s, s:b, s:i, s:i, s:I, s:I, s:I, s:I}";

json_t *device_info_to_json(const struct device_info *info)
{
    return json_pack(info_format, "name", info->name, "uuid", info->uuid, "driver", info->driver,
                     "emulated", info->emulated, "sm", info->sm, "sm_count", info->sm_count,
                     "memory_bytes", info->memory_bytes, "l2_bytes", info->l2_bytes, "shared_bytes",
                     info->shared_bytes, "clock_khz", info->clock_khz);
}

bool device_info_from_json(const json_t *json, struct device_info *info, ako_error *err)
{
    const char *name, *uuid, *driver;
    int emulated;
    json_error_t error;
    *info = (struct device_info){0};
    if (json_unpack_ex((json_t *)json, &error, 0, info_format, "name", &name, "uuid", &uuid,
                       "driver", &driver, "emulated", &emulated, "sm", &info->sm, "sm_count",
                       &info->sm_count, "memory_bytes", &info->memory_bytes, "l2_bytes",
                       &info->l2_bytes, "shared_bytes", &info->shared_bytes, "clock_khz",
                       &info->clock_khz) != 0)
        return fail(err, AKO_BAD_INPUT, "a device's description is damaged: %s", error.text);
    snprintf(info->name, sizeof info->name, "%s", name);
    snprintf(info->uuid, sizeof info->uuid, "%s", uuid);
    snprintf(info->driver, sizeof info->driver, "%s", driver);
    info->emulated = emulated;
    return true;
}
