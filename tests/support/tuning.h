/* Tests of `ako tune` that hold on either device. $DEVICE names it. */
#pragma once
#include "tests/support/sandbox.h"

#define TUNE "ako tune norm.yaml --device $DEVICE --dtype bf16 "
/* A command that writes right.cu, changed by a sed script, to NAME.cu. */
#define DERIVE(name, script) "sed '" script "' right.cu > " name ".cu && "

/* A sandbox that holds tests/fixtures/tuning. */
int tuning_setup(void **state);
#define tuning_test(test) cmocka_unit_test_setup_teardown(test, tuning_setup, sandbox_teardown)
/* Runs a command that prints --json, and returns its results. Borrowed. */
const json_t *tuning_results(int status, const char *command);
/* The first candidate of a variant in a result. */
const json_t *tuning_candidate(const json_t *result, const char *variant);

void test_second_tune_changes_nothing(void **state);
void test_cut_row_is_rejected_untimed_and_replays(void **state);
void test_crash_costs_only_itself_and_is_not_retried(void **state);
void test_hang_costs_only_itself(void **state);
void test_shape_too_large_leaves_the_others(void **state);
void test_interrupted_tune_keeps_its_decisions_and_resumes(void **state);

#define TUNING_TESTS                                                                               \
    tuning_test(test_second_tune_changes_nothing),                                                 \
        tuning_test(test_cut_row_is_rejected_untimed_and_replays),                                 \
        tuning_test(test_crash_costs_only_itself_and_is_not_retried),                              \
        tuning_test(test_hang_costs_only_itself),                                                  \
        tuning_test(test_shape_too_large_leaves_the_others),                                       \
        tuning_test(test_interrupted_tune_keeps_its_decisions_and_resumes)
