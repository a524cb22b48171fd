/* Workers behind a real Slurm and a real sshd, which with-servers has started. */
#include "cache/entry.h"
#include "tests/support/sandbox.h"

/* Each width is compiled anew, so a case lasts long enough to be interrupted. */
#define TUNE "ako tune --device cpu --workers 2 "
#define SSH "ssh -F $CLUSTER/ssh_config node"
#define UNLUCKY " $ROOT/tests/fixtures/unlucky $PWD KILL"
/* /proc shows only the test's own processes. */
#define ALL_GONE                                                                                   \
    "for i in $(seq 100); do "                                                                     \
    "test -z \"$(squeue -h; grep -ls 'interna[l]-' /proc/[0-9]*/cmdline)\" && exit; sleep 0.2; "   \
    "done; squeue; exit 1"

static void copy_project(void)
{
    assert_non_null(g_getenv("CLUSTER"));
    sandbox_run(0, "cp -r \"$ROOT\"/tests/fixtures/project/* . && "
                   "sed -i 's/default/{rows: 2, hidden: [8, 16, 24, 32, 40, 48]}/' ako.yaml");
}

static void assert_survives_a_kill(const char *command)
{
    copy_project();
    const char *text = sandbox_run(0, command);
    assert_holds(text, "was lost");
    assert_holds(text, "6 tuned, 0 already");
    assert_lacks(text, "[7/");
    assert_int_equal(json_array_size(entry_get(sandbox_read_json("kernel_cache.json"), "entries")),
                     6);
    sandbox_run(0, "ako cache verify --strict");
    sandbox_run(0, ALL_GONE);
}

static void test_slurm_survives_a_killed_worker(G_GNUC_UNUSED void **state)
{
    assert_survives_a_kill(TUNE "--launcher \"srun" UNLUCKY "\"");
}

static void test_ssh_survives_a_killed_worker(G_GNUC_UNUSED void **state)
{
    assert_survives_a_kill(TUNE "--launcher \"" SSH UNLUCKY "\"");
}

static void test_ssh_finds_a_program_with_a_space_in_its_path(G_GNUC_UNUSED void **state)
{
    copy_project();
    const char *text =
        sandbox_run(0, "mkdir -p \"it's here/bin\" && cp \"$(command -v ako)\" it*/bin && "
                       "cp -r \"$(dirname \"$(command -v ako)\")/../share\" it*/ && ln -sfn "
                       "\"$ROOT\" it*/share/ako && "
                       "it*/bin/" TUNE "copy.yaml --dtype fp32 --launcher \"" SSH "\"");
    assert_holds(text, "2 tuned");
}

static void test_a_launcher_of_two_tasks_is_refused(G_GNUC_UNUSED void **state)
{
    copy_project();
    assert_holds(sandbox_run(3, TUNE "--workers 1 --launcher 'srun --ntasks=2'"), "--ntasks=1");
    sandbox_run(0, ALL_GONE);
}

/* The node has two processors, so the third and fourth workers wait in Slurm's queue.
 * The host's store starts empty, since a CPU binary names the folder in which it was first built. */
static void test_a_killed_tune_leaves_no_job_and_resumes(G_GNUC_UNUSED void **state)
{
    copy_project();
    sandbox_run(
        0, TUNE
        "--launcher srun --launcher srun --launcher \"" SSH
        " env AKO_HOME=$PWD/far\" > log 2>&1 &\n"
        "until test -e kernel_cache.json; do kill -0 $! || exit; sleep 0.02; done; kill -9 $!");
    sandbox_run(0, ALL_GONE);
    assert_lacks(sandbox_run(0, TUNE "--workers 3 --launcher srun"), " 0 already");
    sandbox_run(0, "ako cache verify --strict");
    sandbox_run(0, ALL_GONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_slurm_survives_a_killed_worker),
        sandbox_test(test_ssh_survives_a_killed_worker),
        sandbox_test(test_ssh_finds_a_program_with_a_space_in_its_path),
        sandbox_test(test_a_launcher_of_two_tasks_is_refused),
        sandbox_test(test_a_killed_tune_leaves_no_job_and_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
