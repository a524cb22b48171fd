# `make tidy` runs clang-tidy on each C file that changed, and `make build/tidy/cli/main.ok` on one.
$(BUILD)/tidy/%.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(filter-out $(WARNINGS),$(COMPILE)) -fno-caret-diagnostics
	@touch $@

.PHONY: tidy
tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(CORE) $(CLI) $(wildcard tests/*.c tests/*/*.c))
