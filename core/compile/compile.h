/* Candidates to binaries: NVRTC for a GPU, the host C++ compiler for the CPU device. A pool of
 * processes works ahead of whoever waits, and results are kept in the store under $AKO_HOME. */
#pragma once
#include "device/device.h"
#include "spec/variant.h"

struct compiler;
struct build; /* owned by its compiler */

enum build_outcome {
    BUILD_OK,
    BUILD_ERROR,
    BUILD_TIMEOUT,
    BUILD_UNSUPPORTED, /* the CPU device only: NVRTC compiles it and the host cannot */
};

/* Starts no process until something is missing from the store. */
struct compiler *compiler_open(const struct device_info *target, ako_error *err);
/* Drops what is still queued or running. Takes NULL. */
void compiler_close(struct compiler *compiler);
/* "nvrtc 13.0" or "g++ 12.2.0". */
const char *compiler_version(const struct compiler *compiler);
int compiler_process_count(const struct compiler *compiler);

/* Queues a candidate, or finds it already there: calls that differ only in dynamic axes or layout
 * share a build. `params` is {"THREADS": 256}. With a NULL `call` no axis or option is compiled in,
 * and with a NULL `signature` there is no T either. Builds run in the order in which they came. */
struct build *compiler_submit(struct compiler *compiler, const struct variant *variant,
                              const json_t *params, const struct signature *signature,
                              const struct call *call);
/* The same for its skewed build (see skew.h), which only a GPU has. */
struct build *compiler_submit_skewed(struct compiler *compiler, const struct variant *variant,
                                     const json_t *params, const struct signature *signature,
                                     const struct call *call);
/* Whether a build that came now would start at once. */
bool compiler_has_room(struct compiler *compiler);
bool build_is_done(struct build *build);
/* Moves the build to the front and waits for it. A candidate that does not compile is an outcome;
 * false means that nothing can be compiled or stored. */
bool build_wait(struct build *build, enum build_outcome *outcome, ako_error *err);
/* Why it is not BUILD_OK: the compiler's words, first error first. */
const char *build_log(const struct build *build);
/* The plan's JSON for a build that is BUILD_OK. The caller owns it. */
json_t *build_plan(const struct build *build);

/* The file of a plan's `binary`. The caller g_frees it. */
char *store_binary_path(const char *binary);
/* Whether that file is there and undamaged. */
bool store_has_binary(const char *binary);

/* The body of `ako internal-compile`, one process of the pool. */
int compiler_serve(void);
