/* The state of the card itself. */
#pragma once
#include "check/rig.h"

/* Queues a kernel that keeps the card busy for this long. */
bool gauge_spin(const struct harness *harness, int64_t duration_ns, ako_error *err);
/* Watches a GPU for a few milliseconds. */
bool gauge_watch(const struct harness *harness, struct watch *seen, ako_error *err);
/* Bytes read and written a nanosecond by a large copy, in the rig's pool. */
bool gauge_copy_gbps(struct rig *rig, double *gbps, ako_error *err);

/* Why times taken now would be wrong, or NULL. Raises *best_khz, the fastest clock seen so far. */
const char *gauge_disturbance(const struct watch *seen, int64_t nominal_khz, int64_t *best_khz);
