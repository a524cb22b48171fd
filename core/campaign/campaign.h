/* Rounds in which an agent writes kernels and ako judges them; see docs/campaigns.md. */
#pragma once
#include "campaign/archive.h"
#include "campaign/judge.h"

enum { MAX_ROUNDS_OF_CAMPAIGN = 10000, MAX_SIDE_BY_SIDE = 64 };

struct campaign_options {
    const char *agent, *planner; /* shell commands; `planner` may be NULL */
    int rounds;                  /* that the archive is to hold in all */
    int side_by_side;
    double limit_s; /* for each run of a command */
    bool evolve;
    struct venue venue; /* its `scratch` is not used */
};

/* Tests the baseline on the device, and makes the archive. */
bool campaign_found(const char *root, charter *frozen, const struct venue *venue, ako_error *err);
/* Ends the rounds that a killed campaign left open, and runs the rest. `history` is open to write. */
bool campaign_run(archive *history, const struct campaign_options *options, ako_error *err);
