# Builds build/ako. Installs nothing: scripts/quickstart does that.
BUILD ?= build
CUDA_HOME ?= $(firstword $(wildcard .toolchain/cuda /usr/local/cuda))
CFLAGS ?= -O2 -g
PACKAGES := glib-2.0 yaml-0.1 jansson
WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(WERROR)
INCLUDES := -I. -Icore $(CUDA_HOME:%=-isystem %/include) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
COMPILE := -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden $(WARNINGS) $(INCLUDES)
LIBS := $(shell pkg-config --libs $(PACKAGES)) -ldl -lm -pthread
# An RPATH, unlike a RUNPATH, also serves the libraries that `make dist` bundles for each other.
LIBS += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CORE := $(wildcard core/*/*.c)
CLI := $(wildcard cli/*.c)
SUPPORT := $(wildcard tests/support/*.c)

.SECONDARY:
.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/ako

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) -MMD -MP -c $< -o $@

# An object also depends on each file that it embeds.
EMBEDDED := $(shell grep -Hzo '\bEMBED.[a-z_0-9]*,\s*"[^"]*' $(CORE) $(CLI) $(SUPPORT) | \
    tr '\n\0' ' \n' | sed 's/\.c:EMBED.*"/.o:/')
$(foreach rule,$(EMBEDDED),$(eval $(BUILD)/obj/$(rule)))

$(BUILD)/core.a: $(call objects,$(CORE))
	@rm -f $@
	$(AR) rcs $@ $^

# The build tree has the layout of an installed one, so one rule finds shipped files in both.
$(BUILD)/share/ako:
	@mkdir -p $(@D)
	ln -sfnr . $@

$(BUILD)/bin/ako: $(call objects,$(CLI)) $(BUILD)/core.a | $(BUILD)/share/ako
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/ako: $(BUILD)/bin/ako
	ln -sf bin/ako $@

clean:
	rm -rf $(BUILD) dist

-include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
