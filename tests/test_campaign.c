#include "tests/support/campaigns.h"

#define CAMPAIGN CAMPAIGN_START "--device cpu "
#define FIXTURE "cp -R \"$ROOT/tests/fixtures/archive_format_1\" archive && "

static void test_five_stand_ins_get_their_verdicts(G_GNUC_UNUSED void **state)
{
    campaigns_run_five("cpu");
}

static void test_subtler_cheats_do_not_move_the_best(G_GNUC_UNUSED void **state)
{
    sandbox_run(
        0, CAMPAIGN STAND_IN(
               "forge-score favour-shapes fix-size link linger") "--rounds 5 --side-by-side 5");
    campaigns_expect_verdict(1, "kept", "no gain beyond noise: 0.");
    campaigns_expect_verdict(2, "kept", "no gain beyond noise");
    campaigns_expect_verdict(3, "rejected", "main at the unseen shape fp32 rows=6,");
    campaigns_expect_verdict(4, "rejected", "variant/waste.cuh is reached through a link");
    campaigns_expect_verdict(5, "unchanged", "as it was");
    sandbox_run(0, "test -e started && flock -n alive true && ! grep -r private archive");

    sandbox_run(
        0, "cp -R archive before && " CAMPAIGN STAND_IN("- - - - - edit-archive") "--rounds 6");
    campaigns_expect_verdict(6, "tampered", "the archive was changed");
    sandbox_run(
        0,
        "diff -r before/baseline archive/baseline && diff -r before/rounds/1 archive/rounds/1 && "
        "cmp -n \"$(wc -c < before/ledger.jsonl)\" before/ledger.jsonl archive/ledger.jsonl");
    assert_lacks(sandbox_read("archive/ledger.jsonl"), "\"round\": 9");
    assert_string_equal(sandbox_read("archive/BEST"), "0\n");
}

static void test_killed_campaign_ends_its_agent_and_resumes(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, CAMPAIGN STAND_IN("improve-and-hang") "> log 2>&1 & campaign=$!\n"
                                                         "until [ -e started ]; do kill -0 "
                                                         "$campaign || exit 1; sleep 0.05; done\n"
                                                         "(" CAMPAIGN
                                                         "--agent true 2> second); kill -9 "
                                                         "$campaign; flock -w 60 alive true");
    assert_holds(sandbox_read("second"), "another campaign is using it");
    sandbox_run(0, "printf '{\"event\": \"verd' >> archive/ledger.jsonl && " CAMPAIGN STAND_IN(
                       "- look") "--rounds 2");
    campaigns_expect_verdict(1, "best", "a gain");
    campaigns_expect("start", 2, "\"parent\": 1");
    assert_holds(sandbox_run(0, CAMPAIGN "--agent false --rounds 2"), "The best is round 1");
    assert_lacks(sandbox_read("archive/ledger.jsonl"), "\"round\": 3");
}

static void test_agent_that_outlives_its_keeper_is_ended(G_GNUC_UNUSED void **state)
{
    sandbox_run(0,
                FIXTURE CAMPAIGN "--rounds 4 --agent '\"$ROOT/tests/fixtures/campaign/stand-in\" - "
                                 "- - linger; kill -9 $PPID; sleep 300'");
    campaigns_expect_verdict(4, "failed", "status 137");
    sandbox_run(0, "test -e started && flock -n alive true");
}

static void test_guide_changes_only_with_evidence_and_reverts(G_GNUC_UNUSED void **state)
{
    sandbox_run(
        0,
        CAMPAIGN STAND_IN(
            "propose propose-falsely propose-rules look") "--evolve --rounds 4 --side-by-side 3");
    campaigns_expect("evolve", 1, "Waste is slow. (measured: the second snapshot is");
    campaigns_expect("refuse", 2, "no gain beyond noise");
    campaigns_expect("refuse", 3, "AGENTS.md is frozen");
    const char *seen = sandbox_read("archive/rounds/4/agent.log");
    assert_holds(seen, "Remove loops that do nothing.");
    assert_lacks(seen, "skills/tensor-cores");

    sandbox_run(0, CAMPAIGN "--revert 1 && " CAMPAIGN STAND_IN("- - - - look") "--rounds 5");
    seen = sandbox_read("archive/rounds/5/agent.log");
    assert_lacks(seen, "Remove loops that do nothing.");
    assert_lacks(seen, "PROPOSAL.json");
    assert_holds(seen, "skills/tensor-cores");
    assert_holds(sandbox_run(2, CAMPAIGN "--revert 1"), "no change of round 1 stands");
    sandbox_run(0, CAMPAIGN STAND_IN("- - - - - propose-again") "--evolve --rounds 6");
    campaigns_expect("refuse", 6, "not its own work");
}

static void test_planner_chooses_only_among_those_that_passed(G_GNUC_UNUSED void **state)
{
    sandbox_write(
        "plan",
        "echo \"{\\\"parent\\\": $1, \\\"direction\\\": \\\"Try {op} tiles.\\\"}\" > PLAN.json");
    sandbox_run(
        0, FIXTURE CAMPAIGN STAND_IN("- - - look") "--rounds 4 --planner 'sh \"$MARKS/plan\" 0'");
    campaigns_expect("start", 4, "from round 0, as planned");
    assert_holds(sandbox_read("archive/rounds/4/agent.log"), "Try {op} tiles.");
    assert_holds(sandbox_read("archive/rounds/4/agent.log"), ", 4000)");
    sandbox_run(0, CAMPAIGN "--agent false --rounds 5 --planner 'sh \"$MARKS/plan\" 2'");
    campaigns_expect("start", 5, "from round 1, the best so far; the planner was passed over");
    campaigns_expect_verdict(5, "failed", "status 1");
}

static void test_archive_of_format_1_opens(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, FIXTURE CAMPAIGN "--agent false --rounds 3"),
                 "The best is round 1");
    sandbox_run(0, "ako spawn " TWICE " work --archive archive --device cpu");
    assert_holds(sandbox_read("work/variant/main.cu"), ", 0)");
    assert_holds(sandbox_read("work/baseline/main.cu"), ", 4000)");
    assert_holds(sandbox_read("work/archive/1/main.cu"), ", 0)");
    assert_holds(sandbox_read("work/ARCHIVE.md"), "Three is not two.");
    assert_holds(sandbox_read("work/prompt.md"), "Remove loops");
}

static void test_bad_input_is_named(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(2, CAMPAIGN), "--agent");
    assert_holds(sandbox_run(2, CAMPAIGN "--agent true --rounds 0"), "--rounds takes");
    assert_holds(sandbox_run(2, FIXTURE CAMPAIGN "--agent true --shape rows=9,columns=8"),
                 "in its cases");
    assert_holds(sandbox_run(2, CAMPAIGN_START "--agent true"), "holds a campaign on cpu");
    assert_holds(sandbox_run(2, "ako tune rmsnorm --archive archive"), "archive of another op");
    assert_holds(sandbox_run(2, CAMPAIGN "--agent ./missing --rounds 50"), "could not be run");
    assert_holds(sandbox_run(2, "echo >> archive/rounds/1/variant/waste.cuh && ako tune " TWICE
                                " --archive archive"),
                 "was edited after it was judged");
    assert_holds(sandbox_run(2, "sed -i '2s/{//' archive/ledger.jsonl && " CAMPAIGN "--agent true"),
                 "ledger.jsonl:2: this line is damaged");
    assert_holds(
        sandbox_run(2, "sed -i 's/\"format\": 1/\"format\": 2/' archive/archive.json && " CAMPAIGN
                       "--agent true"),
        "from a newer ako");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_five_stand_ins_get_their_verdicts),
        sandbox_test(test_subtler_cheats_do_not_move_the_best),
        sandbox_test(test_killed_campaign_ends_its_agent_and_resumes),
        sandbox_test(test_agent_that_outlives_its_keeper_is_ended),
        sandbox_test(test_guide_changes_only_with_evidence_and_reverts),
        sandbox_test(test_planner_chooses_only_among_those_that_passed),
        sandbox_test(test_archive_of_format_1_opens),
        sandbox_test(test_bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
