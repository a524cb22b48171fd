/* The coordinator's end of a device worker (tune/worker.h), which it replaces as needed. */
#pragma once
#include "device/device.h"

struct link;

struct link *link_open(const char *device_name, ako_error *err);
/* Takes NULL. */
void link_close(struct link *link);
const struct device_info *link_device(const struct link *link);

/* Has the worker make its context, without waiting for it. */
void link_warm_up(struct link *link);
/* Likewise for the process that runs references in PyTorch. */
void link_warm_up_python(struct link *link);
/* How long a call of the case's reference took there, or 0. */
double link_function_us(const struct link *link);
/* Waits for other ako processes to finish their case on this GPU, and keeps them off it until
 * link_end_case. Takes `request`, an "open", which each new worker gets too. `patience_s` is how
 * long one run of a candidate may take. */
bool link_begin_case(struct link *link, json_t *request, double patience_s, ako_error *err);
void link_end_case(struct link *link);
/* The present case's "open", borrowed. */
json_t *link_case_request(const struct link *link);

/* What a failed request was doing. */
struct mishap {
    int running;       /* which of the request's plans, or -1 for none */
    json_t *situation; /* see check/verdict.h; may be NULL; borrowed until the next request */
    bool timed_out;
};

/* Takes `request`. Returns the answer, which the caller owns, or NULL with err and *mishap set. A
 * worker's death or overrun is AKO_FAULT. */
json_t *link_ask(struct link *link, json_t *request, struct mishap *mishap, ako_error *err);
