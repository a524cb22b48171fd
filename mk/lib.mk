# libako, shared and static. Both export the functions of ako.h and nothing else.
LIB_VERSION := $(shell sed -n 's/^\#define AKO_VERSION "\(.*\)"/\1/p' core/ako.h)
LIB_SONAME := libako.so.$(firstword $(subst ., ,$(LIB_VERSION)))
LIB_SOURCES := $(addprefix core/base/,dtype.c error.c expr.c expr_parse.c nearest.c) \
    $(wildcard core/plan/*.c core/device/*.c core/runtime/*.c)
LIB_LIBS := $(shell pkg-config --libs jansson) -ldl -lm -pthread

.PHONY: lib
all: lib
lib: $(addprefix $(BUILD)/,lib/libako.so lib/libako.a lib/pkgconfig/ako.pc include/ako.h)

# A launch crosses many small files, so they are optimised as one.
$(BUILD)/obj/libako.o: $(LIB_SOURCES) $(wildcard core/*.h $(addsuffix *.h,$(sort $(dir $(LIB_SOURCES)))))
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) $(LIB_WHOLE) -r -nostdlib $(LIB_SOURCES) -o $@
	objcopy --wildcard --keep-global-symbol='ako_*' $@
LIB_WHOLE := $(shell $(CC) -Werror -flinker-output=nolto-rel -E -x c /dev/null >/dev/null 2>&1 && \
    echo -flto -flto-partition=one -flinker-output=nolto-rel)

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
