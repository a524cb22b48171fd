# `make test` runs tests/test_*.c, and `make test-gpu` tests/gpu/test_*.c, which need a card.
TESTS := $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/test_*.c))
# Like every program, they lie one folder below the prefix, where they find ako and shipped files.
GPU_TESTS := $(patsubst tests/gpu/%.c,$(BUILD)/gpu-tests/%,$(wildcard tests/gpu/test_*.c))
TEST_LINK := $(call objects,$(SUPPORT)) $(BUILD)/core.a

define link_test
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@
endef

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_LINK) | $(BUILD)/ako
	$(link_test)

$(BUILD)/gpu-tests/%: $(BUILD)/obj/tests/gpu/%.o $(TEST_LINK) | $(BUILD)/ako
	$(link_test)

.PHONY: test test-gpu gpu-tests
test: all $(TESTS)
	@scripts/run-tests --parallel $(TESTS) $(MORE_TESTS)

gpu-tests: all $(GPU_TESTS)

test-gpu: gpu-tests
	@scripts/run-tests $(GPU_TESTS)

# The programs behind scripts/corpus-seeds and scripts/mutants.
$(BUILD)/corpus/%: $(BUILD)/obj/tests/corpus/%.o $(TEST_LINK) | $(BUILD)/ako
	$(link_test)
