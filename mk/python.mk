# `make python` leaves the package in build/python, for PYTHONPATH or for the wheel's build.
PYTHON ?= python3
PYTHON_PACKAGE := $(BUILD)/python/ako
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_NATIVE := $(wildcard python/native/*.c)

$(PYTHON_PACKAGE)/_native.abi3.so: $(PYTHON_NATIVE) $(wildcard python/native/*.h) $(BUILD)/lib/libako.a
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -isystem $(PYTHON_INCLUDE) $(CFLAGS) $(LDFLAGS) -shared $(PYTHON_NATIVE) \
	    $(BUILD)/lib/libako.a $(LIB_LIBS) -Wl,--exclude-libs,ALL,-rpath,'$$ORIGIN/_dist/lib' -o $@

.PHONY: python wheel
python: $(PYTHON_PACKAGE)/_native.abi3.so installable
	rm -rf $(PYTHON_PACKAGE)/_dist $(PYTHON_PACKAGE)/*.py
	$(MAKE) dist DIST=$(PYTHON_PACKAGE)/_dist
	cp python/ako/*.py python/ako/*.pyi python/ako/py.typed $(PYTHON_PACKAGE)

wheel:
	$(PYTHON) -m pip wheel --no-deps --wheel-dir dist .

# What scripts/bench/library needs.
.PHONY: dist-library
dist-library: DIST := dist/library
dist-library: $(HIT_COST) $(BUILD)/gpu-tests/test_library
	rm -rf $(DIST)
	mkdir -p $(DIST)/gpu-tests $(DIST)/lib
	install -s $^ $(DIST)/gpu-tests
	$(call bundle_libraries,$^)
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir $(DIST) .
	$(PYTHON) -m pip install --quiet --no-compile --target $(DIST)/pytest pytest
