# `make dist` leaves dist/ako, which runs wherever there are a driver and a toolkit.
# `make dist-tests` adds the GPU tests; dist/ako/gpu-tests/run runs them from the repository's root.
DIST := dist/ako

# Copies what the programs $(1) need, but for the C library's own parts.
define bundle_libraries
ldd $(1) | awk '$$2 == "=>" && $$1 !~ /^lib(c|m|dl|rt|pthread|ako)\.so/ { print $$3 }' | sort -u | \
    xargs -rI{} cp -L {} $(DIST)/lib
endef

.PHONY: dist dist-tests
dist: installable
	rm -rf $(DIST)
	$(call install_into,$(DIST))
	strip --strip-debug $(DIST)/bin/ako
	$(call bundle_libraries,$(BUILD)/bin/ako)

dist-tests: dist gpu-tests
	install -D scripts/run-tests $(DIST)/gpu-tests/run
	$(if $(GPU_TESTS),install -s $(GPU_TESTS) $(DIST)/gpu-tests)
	$(if $(GPU_TESTS),$(call bundle_libraries,$(GPU_TESTS)))
