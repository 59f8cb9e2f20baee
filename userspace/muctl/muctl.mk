# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MUCTL := $(BUILD)/muctl
MUCTL_FILES := $(wildcard userspace/muctl/*.[ch] userspace/muctl/*/*.[ch] userspace/common/*.h) \
	userspace/common/units.c userspace/common/faults.c
MUCTL_COMPLETION := userspace/muctl/muctl.bash
# muctl is not linked to libibverbs, so that "muctl doctor" can report a missing library.
MUCTL_PACKAGES := libnl-genl-3.0 libnl-route-3.0
MUCTL_CFLAGS = -Iuserspace/muctl -Iuserspace/common -DMU_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(MUCTL_PACKAGES)))

.PHONY: muctl install-muctl
muctl: $(MUCTL)

$(MUCTL): $(MUCTL_FILES) $(UAPI) debian/changelog
	@pkg-config --exists $(MUCTL_PACKAGES) || { echo "muctl needs pkg-config and libnl:" \
		"install pkgconf, libnl-genl-3-dev and libnl-route-3-dev." >&2; exit 1; }
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(MUCTL_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(filter %.c,$^) $$(pkg-config --libs $(MUCTL_PACKAGES))

install-muctl: $(MUCTL)
	install -D -t $(DESTDIR)$(prefix)/bin $<
	install -D -m 644 -t $(DESTDIR)$(mandir)/man8 Documentation/man/muctl.8
	install -D -m 644 $(MUCTL_COMPLETION) \
		$(DESTDIR)$(prefix)/share/bash-completion/completions/muctl
