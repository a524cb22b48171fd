/* Campaigns of the op in tests/fixtures/campaign, in a sandbox, with their archive in archive/. */
#pragma once
#include "tests/support/sandbox.h"

#define TWICE "\"$ROOT/tests/fixtures/campaign/twice.yaml\""
#define CAMPAIGN_START "MARKS=$PWD ako campaign " TWICE " --archive archive "
#define STAND_IN(acts) " --agent '\"$ROOT/tests/fixtures/campaign/stand-in\" " acts "' "

/* Asserts that the ledger's last event of this kind for the round holds the words. */
void campaigns_expect(const char *kind, int round, const char *words);
void campaigns_expect_verdict(int round, const char *outcome, const char *reason);
/* Runs the five stand-ins on a device, and asserts what became of each. */
void campaigns_run_five(const char *device);
