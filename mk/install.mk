# `make install [PREFIX=/usr/local] [DESTDIR=]`. The tree can be moved as a whole.
PREFIX ?= /usr/local
# What goes into share/ako. Another part of the build may add to it.
SHIPPED += $(wildcard specs variants skills)

$(BUILD)/share/man/man1/ako.1: scripts/manual docs/ako.1.in $(BUILD)/bin/ako
	@mkdir -p $(@D)
	scripts/manual $(BUILD)/bin/ako > $@

# Installs into the folder $(1). Shipped folders are replaced, so that no dropped variant lingers.
define install_into
install -D $(BUILD)/bin/ako "$(1)/bin/ako"
install -Dm644 core/ako.h "$(1)/include/ako.h"
install -Dm644 $(BUILD)/share/man/man1/ako.1 "$(1)/share/man/man1/ako.1"
install -Dm644 cli/completion.bash "$(1)/share/bash-completion/completions/ako"
install -d "$(1)/lib" "$(1)/share/ako"
rm -rf $(SHIPPED:%="$(1)/share/ako/%")
cp -R --parents $(SHIPPED) "$(1)/share/ako"
chmod -R a+rX "$(1)/share/ako"
if [ -d $(BUILD)/lib ]; then cp -RP --remove-destination $(BUILD)/lib/. "$(1)/lib"; fi
endef

.PHONY: installable install uninstall
installable: all $(BUILD)/share/man/man1/ako.1

install: installable
	$(call install_into,$(DESTDIR)$(PREFIX))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/ako include/ako.h lib/libako.* lib/pkgconfig/ako.pc \
	    share/ako share/man/man1/ako.1 share/bash-completion/completions/ako
