# `make test-system` runs tests/system/test_*.c, beside real programs: see scripts/test-system.
SYSTEM_TESTS := $(patsubst tests/system/%.c,$(BUILD)/system-tests/%,$(wildcard tests/system/*.c))

$(BUILD)/system-tests/%: $(BUILD)/obj/tests/system/%.o $(TEST_LINK) | $(BUILD)/ako
	$(link_test)

.PHONY: test-system
test-system: all $(SYSTEM_TESTS)
	actionlint examples/ci/tune-kernels.yml
	@tests/system/with-servers scripts/run-tests $(SYSTEM_TESTS)
