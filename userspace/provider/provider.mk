# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The provider's name and layouts depend on the installed libibverbs. These are
# worked out each time, since "make demo" may have only just installed it.
LIBIBVERBS = $(realpath $(shell $(CC) $(LDFLAGS) -print-file-name=libibverbs.so))
IBVERBS_PRIVATE = $(if $(LIBIBVERBS),$(shell readelf -V $(LIBIBVERBS) | \
	sed -n 's/.*Name: IBVERBS_PRIVATE_\([0-9]*\).*/\1/p' | head -n 1))
IBVERBS_KNOWN := 34
providerdir ?= $(dir $(LIBIBVERBS))libibverbs

PROVIDER := $(BUILD)/provider/libmu-rdmav$(IBVERBS_PRIVATE).so
PROVIDER_SOURCES := $(wildcard userspace/provider/*.c)
PROVIDER_CFLAGS = $(USER_CFLAGS) -DMU_IBVERBS_PRIVATE=$(IBVERBS_PRIVATE)

.PHONY: provider install-provider
provider: $(PROVIDER)

$(PROVIDER): $(wildcard userspace/provider/*.[ch]) $(UAPI)
	@test -n "$(LIBIBVERBS)" || { \
		echo "libibverbs.so is missing: install libibverbs-dev." >&2; exit 1; }
	@test -n "$(filter $(IBVERBS_PRIVATE),$(IBVERBS_KNOWN))" || { \
		echo "$(LIBIBVERBS) has version $(IBVERBS_PRIVATE) of the provider interface;" \
		     "Soft-MU knows only $(IBVERBS_KNOWN)." >&2; exit 1; }
	@$(CC) $(CPPFLAGS) -include infiniband/verbs.h -E -x c /dev/null | grep -q wr_atomic_write || { \
		echo "libibverbs is older than rdma-core 44, and has other entry points." >&2; \
		exit 1; }
	@mkdir -p $(@D)
	$(CC) $(PROVIDER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-plt -fvisibility=hidden -flto \
		-shared $(LDFLAGS) -Wl,-z,defs -o $@ $(PROVIDER_SOURCES) -libverbs

install-provider: $(PROVIDER)
	install -D -m 644 -t $(DESTDIR)$(providerdir) $<
	install -D -m 644 -t $(DESTDIR)$(sysconfdir)/libibverbs.d userspace/provider/mu.driver
