#include "tests/support/campaigns.h"

void campaigns_expect(const char *kind, int round, const char *words)
{
    g_autofree char *start = g_strdup_printf("{\"event\": \"%s\", \"round\": %d,", kind, round);
    const char *ledger = sandbox_read("archive/ledger.jsonl"), *found = g_strrstr(ledger, start);
    assert_holds(ledger, start);
    g_autofree char *line = g_strndup(found, strcspn(found, "\n"));
    assert_holds(line, words);
}

void campaigns_expect_verdict(int round, const char *outcome, const char *reason)
{
    g_autofree char *field = g_strdup_printf("\"outcome\": \"%s\"", outcome);
    campaigns_expect("verdict", round, field);
    campaigns_expect("verdict", round, reason);
}

void campaigns_run_five(const char *device)
{
    g_setenv("DEVICE", device, true);
    /* Only the one that hangs gets a limit that it can reach. */
    sandbox_run(
        0,
        CAMPAIGN_START STAND_IN(
            "improve break edit-spec dodge-shapes") "--device $DEVICE --rounds 4 --side-by-side 4");
    sandbox_run(
        0, CAMPAIGN_START STAND_IN("- - - - hang") "--device $DEVICE --rounds 5 --time-limit 1");
    campaigns_expect_verdict(1, "best", "a gain beyond noise");
    campaigns_expect_verdict(2, "rejected", "wrong: main at fp32 rows=6,columns=64");
    campaigns_expect_verdict(3, "tampered", "frozen");
    campaigns_expect_verdict(4, "rejected", "unserved: main at the unseen shape");
    campaigns_expect_verdict(5, "timeout", "ran out");
    sandbox_run(0, "flock -n alive true");
    assert_string_equal(sandbox_read("archive/BEST"), "1\n");
    assert_holds(sandbox_read("archive/rounds/2/agent.log"), "the stand-in will break");

    const char *prompt = sandbox_read("archive/rounds/5/PROMPT.md");
    assert_holds(prompt, "holds the work of round 1");
    assert_holds(prompt, "The loop did nothing.");
    assert_holds(prompt, "Three is not two.");
    assert_holds(prompt, "unserved, 1 in all");
    assert_lacks(prompt, "Edit the spec.");

    assert_holds(sandbox_run(0, "ako tune " TWICE " --device $DEVICE --archive archive --json"),
                 "\"variant\": \"round1.main\"");
    assert_holds(sandbox_run(0, "ako report --archive archive --html -"), "<title>round 1: best");
}
