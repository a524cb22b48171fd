/* Inputs of lengths and offsets, and tensors that are only partly used. */
#include "cache/entry.h"
#include "tests/support/tuning.h"

#define TUNE_BAGS "ako tune bags.yaml --device cpu --json --shape bags=4,listed=40,entries=64"

static int setup(void **state)
{
    int status = sandbox_setup(state);
    sandbox_write(
        "bags.yaml",
        "op: bags\n"
        "dtypes: [fp32]\n"
        "axes: {bags: dynamic, listed: dynamic, entries: {kind: capacity, max: 64}}\n"
        "inputs:\n"
        "  table: {shape: [entries, 8], partly_used: true}\n"
        "  starts: {shape: [bags + 1], dtype: int32,\n"
        "           values: {offsets: listed, may_end_short: true}}\n"
        "  picks: {shape: [listed], dtype: int32, values: {below: entries}, partly_used: true}\n"
        "outputs: {y: {shape: [bags, 8]}}\n"
        "reference: |\n"
        "  y(b, c) = sum(i, starts(b + 1) - starts(b), table(picks(starts(b) + i), c));\n");
    return status;
}

/* `starts` and `y`, then an index and a row for each pick. */
static void assert_traffic(const char *command, int picks)
{
    const json_t *result = json_array_get(tuning_results(0, command), 0);
    assert_int_equal(entry_number(result, "bytes"), 5 * 4 + 4 * 32 + picks * (4 + 32));
}

static void test_traffic_counts_the_rows_that_are_read(G_GNUC_UNUSED void **state)
{
    assert_traffic(TUNE_BAGS " --cache full.json", 40);
    assert_traffic(TUNE_BAGS ",starts.typical=3 --cache even.json", 12);
    assert_traffic(TUNE_BAGS ",starts.typical=6,starts.spread=100 --cache ragged.json", 24);
    assert_holds(sandbox_read("ragged.json"), "\"starts.spread\": 100");
}

static void test_lengths_that_cannot_be_are_refused(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(2, TUNE_BAGS ",starts.typical=11"), "from 1 to 10 to fit in listed");
    assert_holds(sandbox_run(2, TUNE_BAGS ",starts.spread=101"), "from 0 to 100");
    assert_holds(sandbox_run(2, TUNE_BAGS ",picks.typical=3"), "picks.typical");
    assert_holds(sandbox_run(2, "sed -i 's/, may_end_short: true//' bags.yaml && " TUNE_BAGS
                                ",starts.typical=3"),
                 "starts always ends at listed");
}

static void test_unread_rows_are_poison_only_if_partly_used(G_GNUC_UNUSED void **state)
{
    sandbox_write("masked.cu",
                  "/* ako\n{grid: bags, block: 8, args: [table, starts, picks, y]}\n*/\n"
                  "extern \"C\" __global__ void kernel(const T *table, const int *starts,\n"
                  "                                  const int *picks, T *y) {\n"
                  "    float sum = 0 * table[threadIdx.x];\n"
                  "    for (int i = starts[blockIdx.x]; i < starts[blockIdx.x + 1]; i++)\n"
                  "        sum += table[picks[i] * 8 + threadIdx.x];\n"
                  "    y[blockIdx.x * 8 + threadIdx.x] = sum;\n"
                  "}\n");
#define CHECK                                                                                      \
    "ako check bags.yaml --device cpu --variant masked.cu --shape bags=4,listed=9,entries=64"
    assert_holds(sandbox_run(1, CHECK), "is nan");
    sandbox_run(0, "sed -i 's/, partly_used: true//' bags.yaml && " CHECK);
}

int main(void)
{
#define bags_test(test) cmocka_unit_test_setup_teardown(test, setup, sandbox_teardown)
    const struct CMUnitTest tests[] = {
        bags_test(test_traffic_counts_the_rows_that_are_read),
        bags_test(test_lengths_that_cannot_be_are_refused),
        bags_test(test_unread_rows_are_poison_only_if_partly_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
