# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MU_RUN := userspace/mu-run
MU_RUN_HELPERS := $(addprefix $(MU_RUN)/,guest init job mkinitramfs on prepare)
# What it takes to build the module and the provider, for a user who has neither.
MU_RUN_SOURCES = Makefile debian/changelog $(MODULE_SOURCES) $(PROVIDER_FILES) \
		 userspace/provider/provider.mk userspace/provider/mu.driver

# $(call install_mu_run,directory)
define install_mu_run
	install -D -t $(1) $(MU_RUN_HELPERS)
	install -m 644 -t $(1) $(MU_RUN)/say.sh
	install -d $(1)/source
	@cp --parents -t $(1)/source $(MU_RUN_SOURCES)
endef

.PHONY: install-mu-run
install-mu-run:
	install -D -t $(DESTDIR)$(prefix)/bin $(MU_RUN)/mu-run
	install -D -m 644 -t $(DESTDIR)$(mandir)/man1 Documentation/man/mu-run.1
	$(call install_mu_run,$(DESTDIR)$(prefix)/share/mu-run)
