# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FUZZ := tools/testing/fuzz
FUZZER := $(BUILD)/fuzz/wire_fuzz
PROTOCOL_TEST := $(BUILD)/fuzz/protocol_test
FUZZ_SOURCES := $(wildcard $(FUZZ)/*.c $(FUZZ)/protocol/*.c)
FUZZ_OBJECTS := $(FUZZ_SOURCES:$(FUZZ)/%.c=$(BUILD)/fuzz/%.o)
PROTOCOL_OBJECTS := $(filter $(BUILD)/fuzz/protocol/%,$(FUZZ_OBJECTS))

# All of the data path, and the verbs that a kernel consumer needs to drive it.
FUZZED := $(filter-out %/alloc.c %/mr.c %/query.c %/thread.c %/watch.c %/helpers.c %/job.c \
	%/filter.c %/socket.c %/rail.c \
	%/listen.c %/vlan.c %/odp.c %/page_fault.c %/dmabuf.c, \
	$(wildcard $(patsubst %,$(DRIVER)/%/*.c,core diag engine wire wire/*))) \
	$(patsubst %,$(DRIVER)/%.c,mailbox/control mailbox/state) \
	$(patsubst %,$(DRIVER)/kverbs/%.c,cm poll post) \
	$(patsubst %,$(DRIVER)/verbs/%.c,ah cq modify modify_check qp srq udata xrcd)

FUZZ_HEADERS = $(wildcard $(GUEST)/6.12/usr/src/linux-headers-*-common)
FUZZ_CFLAGS = -std=gnu11 -O1 -g -nostdinc -D__KERNEL__ -DCONFIG_RDMA_MU_EXTENDED=1 \
	-DKBUILD_MODNAME='"rdma_mu"' \
	-Wall -Werror -Wno-pointer-sign -Wno-gnu -Wno-address-of-packed-member \
	-fno-strict-aliasing -fno-strict-overflow -funsigned-char -fno-pie -mno-red-zone \
	-I$(FUZZ) -I$(BUILD)/fuzz -I$(DRIVER) -Iinclude/uapi \
	$(foreach dir,arch/x86/include include arch/x86/include/uapi include/uapi, \
		-isystem $(FUZZ_HEADERS)/$(dir)) \
	$(foreach dir,arch/x86/include/generated include arch/x86/include/generated/uapi \
		include/generated/uapi,-isystem $(GUEST)/6.12/headers/$(dir)) \
	-include linux/kconfig.h -include linux/compiler_types.h \
	-fsanitize=address,array-bounds,shift,integer-divide-by-zero,bool -fno-sanitize-recover=all

# As one unit, so that the kernel's headers are read once.
$(BUILD)/fuzz/driver.o: $(MODULE_SOURCES) $(FUZZ)/generated/autoconf.h $(FUZZ)/fuzz.mk \
			$(GUEST)/6.12/release
	@mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -fsyntax-only -ferror-limit=0 $(DRIVER)/probes.c 2>&1 | \
		sed -nE 's/^(MU_LACKS_[A-Z0-9_]+):.* error:.*/#define \1/p' >$(@D)/probed.h
	printf '#include "%s"\n' $(FUZZED:$(DRIVER)/%=%) | \
		clang $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -c -o $@ -x c -

# These need the probed.h that is made with driver.o.
$(BUILD)/fuzz/%.o: $(FUZZ)/%.c $(wildcard $(FUZZ)/*.h $(FUZZ)/*/*.h) $(GUEST)/6.12/release \
		   $(filter %.h %/probes.c,$(MODULE_SOURCES)) | $(BUILD)/fuzz/driver.o
	@mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -c -o $@ $<

# What the fuzzed paths never call stays undefined. A call would crash, and be reported.
FUZZ_LDFLAGS := -fsanitize=address,undefined -no-pie -Wl,--unresolved-symbols=ignore-all

$(FUZZER): $(BUILD)/fuzz/driver.o $(filter-out $(PROTOCOL_OBJECTS),$(FUZZ_OBJECTS))
	clang -fsanitize=fuzzer $(FUZZ_LDFLAGS) -o $@ $^

$(PROTOCOL_TEST): $(BUILD)/fuzz/driver.o $(filter-out %/wire_fuzz.o,$(FUZZ_OBJECTS))
	clang $(FUZZ_LDFLAGS) -o $@ $^
