# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The second number is that of the newest version in libmudv.map.
MUDV_VERSION := 1.0
MUDV_SONAME := libmudv.so.1
MUDV := $(BUILD)/mudv/libmudv.so.$(MUDV_VERSION)
MUDV_HEADER := userspace/mudv/infiniband/mudv.h
MUDV_SOURCES := $(wildcard userspace/mudv/*.c userspace/mudv/group/*.c)
MUDV_HEADERS := $(MUDV_HEADER) $(wildcard userspace/mudv/*.h userspace/mudv/group/*.h \
		userspace/common/*.h)
MUDV_CFLAGS := -Iuserspace/mudv -Iuserspace/common
MUDV_LIBS := -L$(BUILD)/mudv -lmudv

# $(call mudv_links,directory)
mudv_links = ln -sf $(notdir $(MUDV)) $(1)/$(MUDV_SONAME) && ln -sf $(MUDV_SONAME) $(1)/libmudv.so

# ldconfig is given no directory: one that a user can write to must not enter the system's cache.
LDCONFIG = $(if $(DESTDIR),,test $$(id -u) != 0 || PATH=$$PATH:/usr/sbin:/sbin ldconfig)

.PHONY: mudv install-mudv
mudv: $(MUDV)

$(MUDV): $(MUDV_SOURCES) $(MUDV_HEADERS) userspace/mudv/libmudv.map $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(MUDV_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-plt -flto -shared \
		$(LDFLAGS) -Wl,-z,defs,-soname,$(MUDV_SONAME),--version-script,$(filter %.map,$^) \
		-o $@ $(MUDV_SOURCES) -libverbs -ldl
	@$(call mudv_links,$(@D))

# A page that describes several calls gets a link for each of the others.
install-mudv: $(MUDV)
	install -D -m 644 -t $(DESTDIR)$(libdir) $<
	$(call mudv_links,$(DESTDIR)$(libdir))
	install -D -m 644 -t $(DESTDIR)$(includedir)/infiniband $(MUDV_HEADER)
	install -D -m 644 -t $(DESTDIR)$(includedir)/rdma $(UAPI)
	install -d $(DESTDIR)$(libdir)/pkgconfig
	sed $(foreach name,prefix libdir includedir,-e 's|@$(name)@|$($(name))|') \
		-e 's|@version@|$(MUDV_VERSION)|' userspace/mudv/libmudv.pc.in \
		>$(DESTDIR)$(libdir)/pkgconfig/libmudv.pc
	chmod 644 $(DESTDIR)$(libdir)/pkgconfig/libmudv.pc
	install -D -m 644 -t $(DESTDIR)$(mandir)/man7 Documentation/man/mudv.7
	install -D -m 644 -t $(DESTDIR)$(mandir)/man3 Documentation/man/*.3
	cd $(DESTDIR)$(mandir)/man3 && for page in $(notdir $(wildcard Documentation/man/*.3)); do \
		for name in $$(sed -n '/^.SH NAME/,/\\-/p' $$page | grep -o 'mudv_[a-z_]*'); do \
			test $$name.3 = $$page || ln -sf $$page $$name.3 || exit; \
		done; \
	done
	$(LDCONFIG)
