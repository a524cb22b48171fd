/* The oracle's part for a spec whose reference is a PyTorch function: python/reference gives each
 * output element's `struct expected`. A request is
 *
 *   {"reference": as in struct spec, "inputs": [as in a signature],
 *    "outputs": [{"name", "dtype", "shape"}], "numbers": {each scalar, axis and option},
 *    "runs": how many perturbed ones set the budgets, "timed", "inputs_file", "expected_file"}
 *
 * where both files are safetensors, and its answer is {"selects": it takes a maximum or the like,
 * "torch": its version, "time_us" if timed}. */
#pragma once
#include "check/rig.h"

/* A few runs give budgets that may be too narrow, so none is rejected before many have been made. */
enum { FUNCTION_FEW_RUNS = 4, FUNCTION_MANY_RUNS = 32 };

/* Fills sample->oracle[N] for each output N, unless that was done with as many runs. */
bool function_solve(struct rig *rig, struct sample *sample, int runs, ako_error *err);
