/* The processes that compile. Any thread may run a job; each running job has a process to itself. */
#pragma once
#include "base/error.h"
#include <jansson.h>

struct pool;

/* Reads AKO_JOBS and AKO_COMPILE_TIMEOUT, and starts no process. */
struct pool *pool_open(ako_error *err);
/* Makes each pool_run, now or later, return soon. */
void pool_interrupt(struct pool *pool);
/* After the last pool_run has returned. Takes NULL. */
void pool_close(struct pool *pool);
/* How many jobs should run at once. */
int pool_width(const struct pool *pool);

/* Returns the job's answer (see job.h), which the caller owns. */
json_t *pool_run(struct pool *pool, const json_t *job);
