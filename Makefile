# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
#   make [KVER=release]                         the module, the libraries and muctl
#   make CONFIG_RDMA_MU_EXTENDED=n              the same, without the extended wire
#   make install [KVER=release] [DESTDIR=dir]
#   make uninstall [DESTDIR=dir]
#   make deb | rpm | dist                       packages, or a tarball, in build/
#   make bundle                                 mu-run with a kernel of its own, in build/
#   make quick | check [STAGE=name]             the short test loop, or the suite
#   make demo | check-long | lint | bench | run CMD='...'

# The changelog's first line is the one place that has the version.
VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)
PACKAGE := soft-mu-$(VERSION)

BUILD := build
ifneq ($(words $(BUILD)),1)
$(error BUILD must name one directory)
endif
ifneq ($(words $(CURDIR)),1)
$(error Kbuild cannot build in a directory whose path has a space)
endif
ifneq ($(word 2,x$(DESTDIR)$(prefix)x),)
$(error DESTDIR and prefix must have no space)
endif
ifneq ($(filter-out y n,$(CONFIG_RDMA_MU_EXTENDED)),)
$(error CONFIG_RDMA_MU_EXTENDED must be y or n)
endif
MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:

# A container seldom has the running kernel's headers: then take the newest.
KERNELS_HERE := $(patsubst /lib/modules/%/build/Makefile,%,$(wildcard /lib/modules/*/build/Makefile))
KVER ?= $(or $(filter $(shell uname -r),$(KERNELS_HERE)), \
	     $(shell printf '%s\n' $(KERNELS_HERE) | sort -V | tail -n 1),$(shell uname -r))
KVER := $(strip $(KVER))
KDIR ?= /lib/modules/$(KVER)/build

prefix ?= /usr
sysconfdir ?= /etc
includedir ?= $(prefix)/include
mandir ?= $(prefix)/share/man
# As libibverbs has it: lib64, say, or lib/x86_64-linux-gnu.
libdir ?= $(prefix)/$(or $(patsubst /usr/%/,%,$(filter /usr/lib%,$(dir $(LIBIBVERBS)))),lib)

CFLAGS ?= -O2 -g
USER_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Iinclude/uapi

DRIVER := drivers/infiniband/sw/mu
UAPI := $(wildcard include/uapi/rdma/*.h)
MODULE_SOURCES := Kbuild $(UAPI) $(DRIVER)/Makefile $(shell find $(DRIVER) -name '*.[ch]' ! -name '*.mod.c')
MODULE := $(BUILD)/module/$(KVER)$(if $(filter n,$(CONFIG_RDMA_MU_EXTENDED)),-standard)/rdma_mu.ko

.PHONY: all module install install-module install-source uninstall dist deb rpm clean distclean
all: module provider mudv mudv-mpi muctl
install: install-module install-provider install-mudv install-mudv-mpi install-muctl install-mu-run
module: $(MODULE)

# Kbuild can make BTF only from a vmlinux, and complains of each module if it has none.
# Nor does pahole's version matter then.
NO_BTF := CONFIG_DEBUG_INFO_BTF_MODULES= PAHOLE_VERSION=0 CONFIG_PAHOLE_VERSION=0

# Kbuild writes beside its sources, so each build gets a tree of links to them.
# $(call kbuild,headers,directory,arguments)
define kbuild
	@test -e $(1)/Makefile || { echo "No kernel headers in $(1)." \
		"Install them, or give KVER= or KDIR=. 'make demo' needs none." >&2; exit 1; }
	@mkdir -p $(2)
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild drivers include) $(2)
	+@$(MAKE) -C $(1) M=$(abspath $(2)) $(if $(wildcard $(1)/vmlinux),,$(NO_BTF)) $(3) modules
endef

$(MODULE): $(MODULE_SOURCES) $(wildcard $(KDIR)/Module.symvers)
	$(call kbuild,$(KDIR),$(@D))
	@touch $@

install-module: $(MODULE)
	install -D -m 644 $< $(DESTDIR)/lib/modules/$(KVER)/updates/rdma_mu.ko
ifndef DESTDIR
	PATH=$$PATH:/usr/sbin:/sbin depmod $(KVER)
	@test $(KVER) = $$(uname -r) || echo "This is for $(KVER), which is not the running kernel." >&2
endif

# What DKMS builds the module from.
install-source:
	install -d $(DESTDIR)$(prefix)/src/$(PACKAGE)
	@cp --parents -t $(DESTDIR)$(prefix)/src/$(PACKAGE) $(MODULE_SOURCES)
	install packaging/dkms-build $(DESTDIR)$(prefix)/src/$(PACKAGE)
	sed 's/#MODULE_VERSION#/$(VERSION)/' packaging/dkms.conf >$(DESTDIR)$(prefix)/src/$(PACKAGE)/dkms.conf

# It builds nothing, and takes the files for any kernel and any rdma-core: those that
# Soft-MU was installed for may be gone by now.
INSTALLED_MODULES = $(wildcard $(DESTDIR)/lib/modules/*/updates/rdma_mu.ko)
INSTALLED = $(providerdir)/libmu-rdmav*.so $(sysconfdir)/libibverbs.d/mu.driver \
	$(libdir)/libmudv.so* $(libdir)/libmudv-mpi.so $(libdir)/pkgconfig/libmudv.pc \
	$(includedir)/infiniband/mudv.h $(UAPI:include/uapi/%=$(includedir)/%) \
	$(prefix)/bin/muctl $(prefix)/share/bash-completion/completions/muctl \
	$(prefix)/bin/mu-run \
	$(addprefix $(mandir)/,man1/mu-run.1 man3/mudv_*.3 man7/mudv.7 man7/libmudv-mpi.7 man8/muctl.8)

uninstall:
	@test -n "$(LIBIBVERBS)" || { \
		echo "libibverbs.so shows where the libraries went: install libibverbs-dev." >&2; exit 1; }
	@! dpkg-query -S $(addprefix $(DESTDIR),$(INSTALLED)) 2>/dev/null | grep . >&2 || { \
		echo "Those files belong to packages: remove them with apt purge." >&2; exit 1; }
	@! rpm -qf $(addprefix $(DESTDIR),$(INSTALLED)) 2>/dev/null | grep -E '^(soft-mu|libmudv)' >&2 || { \
		echo "Those packages own the files: remove them with dnf." >&2; exit 1; }
	@rm -fv $(INSTALLED_MODULES) $(addprefix $(DESTDIR),$(INSTALLED))
	@rm -rf "$(DESTDIR)$(prefix)/share/mu-run"
ifndef DESTDIR
	@PATH=$$PATH:/usr/sbin:/sbin; \
	for release in $(INSTALLED_MODULES:/lib/modules/%/updates/rdma_mu.ko=%); do \
		test ! -d /lib/modules/$$release/kernel || depmod $$release || exit; \
	done; ldconfig
endif

# The files that git tracks, as they are now; or, in an unpacked tarball, those under our names.
DIST_NAMES := .ci .clang-tidy .gitignore COPYING Documentation Kbuild Makefile README.md \
	      action.yml debian drivers include packaging tools userspace
DIST_FILES = $(if $(wildcard .git),git ls-files -z, \
	find $(DIST_NAMES) -name __pycache__ -prune -o ! -type d -print0)
RELEASED = $(shell sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)

# The same files always give the same bytes.
dist:
	@mkdir -p $(BUILD)
	@$(DIST_FILES) >$(BUILD)/dist.list
	@LC_ALL=C sort -z $(BUILD)/dist.list | tar -czf $(BUILD)/$(PACKAGE).tar.gz --null -T - \
		--transform 's|^|$(PACKAGE)/|S' --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go=rX --mtime='$(RELEASED)'
	@echo $(BUILD)/$(PACKAGE).tar.gz

# From the tarball, since dpkg-buildpackage writes in the tree and above it.
deb: dist
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xf $(BUILD)/$(PACKAGE).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(PACKAGE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign \
		$(if $(MPI),,--build-profiles=pkg.soft-mu.nompi)
	rm -rf $(BUILD)/deb/$(PACKAGE)
	@ls $(BUILD)/deb/*.deb

rpm: dist
	rm -rf $(BUILD)/rpm
	MAKEFLAGS= rpmbuild -bb $(RPMFLAGS) --define '_topdir $(abspath $(BUILD))/rpm' \
		--define '_sourcedir $(abspath $(BUILD))' packaging/soft-mu.spec
	@ls $(BUILD)/rpm/RPMS/*/*.rpm

# The copy of the source that mu-run builds from has only the first.
include userspace/provider/provider.mk
-include userspace/mudv/mudv.mk userspace/mpi/mpi.mk userspace/muctl/muctl.mk \
	 userspace/mu-run/mu-run.mk tools/testing/testing.mk

clean:
	rm -rf $(filter-out $(BUILD)/guest $(BUILD)/linux,$(wildcard $(BUILD)/*))

# Also removes what was downloaded.
distclean:
	rm -rf $(BUILD)
