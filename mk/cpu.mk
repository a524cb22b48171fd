# Tests have homes of their own, and share the CPU device's precompiled headers.
export AKO_SHIM_HOME ?= $(abspath $(BUILD))/shim

$(BUILD)/obj/core/compile/host.o: core/device/cpu_module.h $(wildcard core/compile/host/*)
