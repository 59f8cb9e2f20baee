# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The provider's name and layouts depend on the installed libibverbs. These are
# worked out each time, since "make demo" may have only just installed it.
LIBIBVERBS = $(realpath $(shell $(CC) $(LDFLAGS) -print-file-name=libibverbs.so))
IBVERBS_PRIVATE = $(if $(LIBIBVERBS),$(shell readelf -V $(LIBIBVERBS) | \
	sed -n 's/.*Name: IBVERBS_PRIVATE_\([0-9]*\).*/\1/p' | head -n 1))
# The release, as in libibverbs.so.1.14.44.0.
RDMA_CORE = $(word 5,$(subst ., ,$(notdir $(LIBIBVERBS))))
providerdir ?= $(dir $(LIBIBVERBS))libibverbs

# Pairs of rdma-core release and interface number. Before adding a release, compare
# libibverbs.h with that release's libibverbs/driver.h.
IBVERBS_KNOWN := $(addsuffix /34,39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56) \
		 57/57 58/57 $(addsuffix /59,59 60 61 62 63) 64/64 65/65
RDMA_CORE_NEWEST := $(subst /,,$(dir $(lastword $(IBVERBS_KNOWN))))

PROVIDER := $(BUILD)/provider/$(RDMA_CORE)/libmu-rdmav$(IBVERBS_PRIVATE).so
PROVIDER_SOURCES := $(wildcard userspace/provider/*.c userspace/provider/*/*.c) \
		    userspace/common/faults.c userspace/common/units.c
PROVIDER_FILES := $(PROVIDER_SOURCES) \
		  $(wildcard userspace/provider/*.h userspace/provider/*/*.h userspace/common/*.h)
PROVIDER_CFLAGS = $(USER_CFLAGS) -Iuserspace/provider -Iuserspace/common -DMU_RDMA_CORE=$(RDMA_CORE) \
		  -DMU_IBVERBS_PRIVATE=$(IBVERBS_PRIVATE) -DMU_RDMA_CORE_NEWEST=$(RDMA_CORE_NEWEST)

.PHONY: provider install-provider rdma-core-release
provider: $(PROVIDER)

rdma-core-release:
	@echo $(RDMA_CORE)

$(PROVIDER): $(PROVIDER_FILES) $(UAPI)
	@test -n "$(LIBIBVERBS)" || { \
		echo "libibverbs.so is missing: install libibverbs-dev." >&2; exit 1; }
	@test -n "$(filter $(RDMA_CORE)/$(IBVERBS_PRIVATE),$(IBVERBS_KNOWN))" || { printf >&2 '%s\n' \
		"$(LIBIBVERBS) is of rdma-core $(or $(RDMA_CORE),(unknown)), with provider interface $(or $(IBVERBS_PRIVATE),(none))." \
		"That interface is private and changes unannounced, so a guess could corrupt memory." \
		"Soft-MU knows it for rdma-core $(subst /, ,$(dir $(firstword $(IBVERBS_KNOWN))))to $(RDMA_CORE_NEWEST), as released."; \
		exit 1; }
	@mkdir -p $(@D)
	$(CC) $(PROVIDER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-plt -fvisibility=hidden -flto=auto \
		-shared $(LDFLAGS) -Wl,-z,defs,-z,nodelete -o $@ $(PROVIDER_SOURCES) -libverbs -ldl -pthread

install-provider: $(PROVIDER)
	install -D -m 644 -t $(DESTDIR)$(providerdir) $<
	install -D -m 644 -t $(DESTDIR)$(sysconfdir)/libibverbs.d userspace/provider/mu.driver
