/* The process that runs references in PyTorch. It belongs to the coordinator, so that it outlives
 * the device's workers, which ask it through their link. */
#pragma once
#include "base/error.h"
#include <jansson.h>

struct python;

/* `device_name` must outlive the result. Starts nothing yet. */
struct python *python_new(const char *device_name);
/* Takes NULL. */
void python_free(struct python *python);
/* Lets it load PyTorch while kernels compile. */
void python_warm_up(struct python *python);
/* Returns the answer to a request of check/function.h, or {"error": {"status", "message"}}. */
json_t *python_ask(struct python *python, const json_t *request);
