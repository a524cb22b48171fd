/* The parts of a campaign. For core/campaign alone. */
#pragma once
#include "campaign/agent.h"
#include "campaign/campaign.h"

struct campaign {
    archive *history;
    const struct campaign_options *options;
    json_t *guide; /* before any evolution; read once, so that no agent can add to it */
    char *work;    /* the folder of the workspaces and logs, outside the archive */
    ako_error *err;
};

/* One run of an agent or a planner. */
struct round {
    int number;
    char *workspace, *prompt_path, *log_path;
    struct agent agent;
    bool was_interrupted; /* the campaign was killed while it was open */
    bool archive_changed; /* while it ran */
};

/* `name` tells the planner's folder from the agent's. */
void round_locate(const struct campaign *campaign, struct round *round, int number,
                  const char *name);
void round_clear(struct round *round);
typedef struct round round_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(round_t, round_clear)

/* Chooses a parent, records the start, and makes the workspace. `place` counts from 0 among the
 * rounds that run side by side. */
bool round_begin(const struct campaign *campaign, struct round *round, int place);
/* Judges what the agent left, records the verdict, and removes the workspace. No agent may be running. */
bool round_conclude(const struct campaign *campaign, const struct round *round);
/* Applies or refuses the round's PROPOSAL.json, if it has one. */
bool round_evolve(const struct campaign *campaign, const struct round *round);

/* Runs the rounds' commands, and then undoes whatever they did to the archive. */
bool campaign_run_agents(const struct campaign *campaign, struct round *rounds, int count);
/* With a fresh seed, and compiled kernels that no agent has had a chance to replace. */
json_t *campaign_judge(const struct campaign *campaign, struct hearing hearing);
/* archive_record, with a line for the user. */
bool campaign_record(const struct campaign *campaign, const char *kind, int round,
                     const char *reason, json_t *fields);
