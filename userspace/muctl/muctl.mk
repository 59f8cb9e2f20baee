# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MUCTL := $(BUILD)/muctl
NETLINK_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libnl-genl-3.0))

.PHONY: muctl install-muctl
muctl: $(MUCTL)

$(MUCTL): $(wildcard userspace/muctl/*.[ch]) $(UAPI)
	@pkg-config --exists libnl-genl-3.0 || { \
		echo "muctl needs pkg-config and libnl: install pkgconf and libnl-genl-3-dev." >&2; \
		exit 1; }
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(NETLINK_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(filter %.c,$^) $$(pkg-config --libs libnl-genl-3.0)

install-muctl: $(MUCTL)
	install -D -t $(DESTDIR)$(prefix)/bin $<
