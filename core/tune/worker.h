/* The process that holds the device. A fault spoils a CUDA context for good, so candidates run
 * there, and it is replaced when it dies or overruns.
 *
 * It first says {"info"}, and then answers each request once, with {"error": {"status", "message"}}
 * or as below. Around each run of a candidate it also says {"running": index, "situation"} and
 * {"running": null}; the index is -1 for the reference, when that was not asked for.
 *
 *   {"do": "start"}                                                       {}
 *   {"do": "open", "signature", "shape", "harness", "oracle", "reference", "reduced_axes",
 *    "has_max", "seed", "function", "real_inputs"}                                             {}
 *   {"do": "run", "plans", "records", "screen", "rounds", "rival_us",
 *    "chained", "heat", "full", "skewed"}                                 {"records"}
 *   {"do": "watch"}                                                       {"disturbance"}
 *   {"do": "copy"}                                                        {"gbps"}
 *
 * With a "function" there is no oracle or reference. At any time it may then say {"solve": a request
 * of check/function.h}, and wait for the answer.
 */
#pragma once

/* The body of `ako internal-device`. */
int worker_serve(const char *device_name);
