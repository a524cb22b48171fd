# `make fuzz` runs libFuzzer on each parser in tests/fuzz for FUZZ_SECONDS; `make fuzz-spec` on one.
# It needs clang. Corpora and failing inputs stay in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 20
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZED := $(wildcard core/base/*.c core/plan/*.c core/spec/*.c)
SEEDS_expr := tests/fuzz/seeds/expr
SEEDS_shape := tests/fuzz/seeds/shape
SEEDS_spec := specs tests/specs templates
SEEDS_variant := tests/specs templates variants/rmsnorm

$(BUILD)/fuzzers/%: $(call objects,tests/fuzz/%.c $(FUZZED)) | $(BUILD)/share/ako
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

.PHONY: fuzz fuzzers
fuzz: $(addprefix fuzz-,$(FUZZERS))

fuzzers:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
	    $(addprefix $(BUILD)/fuzz/fuzzers/,$(FUZZERS))

fuzz-%: fuzzers
	@mkdir -p $(BUILD)/fuzz/corpus/$*
	G_SLICE=always-malloc G_DEBUG=fatal-warnings $(BUILD)/fuzz/fuzzers/$* -verbosity=0 \
	    -print_funcs=0 -print_final_stats=1 -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
	    -artifact_prefix=$(BUILD)/fuzz/$*- $(BUILD)/fuzz/corpus/$* $(SEEDS_$*)
