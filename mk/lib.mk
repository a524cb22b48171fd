# libako, shared and static. Both export the functions of ako.h and nothing else.
LIB_VERSION := $(shell sed -n 's/^\#define AKO_VERSION "\(.*\)"/\1/p' core/ako.h)
LIB_SONAME := libako.so.$(firstword $(subst ., ,$(LIB_VERSION)))
LIB_SOURCES := $(addprefix core/base/,dtype.c error.c expr.c expr_parse.c nearest.c) \
    $(wildcard core/plan/*.c core/device/*.c core/runtime/*.c)
LIB_LIBS := $(shell pkg-config --libs jansson) -ldl -lm -pthread

.PHONY: lib
all: lib
lib: $(addprefix $(BUILD)/,lib/libako.so lib/libako.a lib/pkgconfig/ako.pc include/ako.h)

# A launch crosses many small files, so GCC optimises them as one.
LIB_WHOLE := $(if $(findstring Free Software,$(shell $(CC) --version)),yes)
$(BUILD)/obj/lib/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) $(if $(LIB_WHOLE),-flto) -MMD -MP -c $< -o $@

$(BUILD)/obj/libako.o: $(LIB_SOURCES:%.c=$(BUILD)/obj/lib/%.o)
	$(CC) $(CFLAGS) -fPIC $(if $(LIB_WHOLE),-flto -flto-partition=one -flinker-output=nolto-rel) \
	    -r -nostdlib $^ -o $@
	objcopy --wildcard --keep-global-symbol='ako_*' $@

$(BUILD)/lib/libako.a: $(BUILD)/obj/libako.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $^

$(BUILD)/lib/$(LIB_SONAME): $(BUILD)/obj/libako.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIB_SONAME),-rpath,'$$ORIGIN' $^ $(LIB_LIBS) -o $@

$(BUILD)/lib/libako.so: $(BUILD)/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

$(BUILD)/lib/pkgconfig/ako.pc: core/runtime/ako.pc.in core/ako.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(LIB_VERSION)/' $< > $@

$(BUILD)/include/ako.h: core/ako.h
	install -D -m 644 $< $@

FAKE_CUDA := $(BUILD)/tests/fake_cuda/libcuda.so.1
$(patsubst %.c,$(BUILD)/%,$(wildcard tests/test_*.c)): | $(FAKE_CUDA)
$(FAKE_CUDA): tests/fake_cuda/libcuda.c tests/fake_cuda/fake_cuda.h core/device/cuda_driver.h
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -O2 -fvisibility=default -shared -Wl,-soname,libcuda.so.1,-Bsymbolic $< -o $@

$(BUILD)/tests/test_library: | $(BUILD)/tests/fake_cuda/libcublasLt.so.13
$(BUILD)/tests/fake_cuda/libcublasLt.so.13: tests/fake_cuda/libcublasLt.c tests/fake_cuda/fake_cuda.h
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -O2 -fvisibility=default -shared -Wl,-soname,$(@F) $< -o $@

# Beside the GPU tests, where it finds ako and the bundled libraries.
HIT_COST := $(BUILD)/gpu-tests/hit_cost
$(HIT_COST): $(BUILD)/obj/scripts/bench/hit_cost.o $(BUILD)/lib/libako.a $(BUILD)/core.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@
