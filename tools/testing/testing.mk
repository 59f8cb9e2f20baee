# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

VM := tools/testing/vm
GUEST := $(BUILD)/guest
LINUX := $(BUILD)/linux
CLIENTS := $(GUEST)/clients

# The kernel of "make run" and "make demo"; and those of "make check".
DEBIAN_13 := $(shell grep -sx 'VERSION_ID="13"' /etc/os-release)
KERNEL ?= $(if $(DEBIAN_13),7.3,6.12)
KERNELS ?= $(if $(DEBIAN_13),7.3 6.12,6.12 7.3)

# Each command installs its packages first, and so builds in a second make.
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# The kernels of Debian 13's backports need its compiler and C library.
# $(call tools_for,series)
tools_for = $(if $(filter 7.%,$(1)),$(CURDIR)/$(VM)/debian13 --same-build)
cross_for = $(if $(findstring arm64,$(1)),CROSS_COMPILE=aarch64-linux-gnu-)

$(GUEST)/%/release: $(VM)/unpack
	@$(call tools_for,$*) $(VM)/packages module $(if $(call cross_for,$*),cross)
	@$(call tools_for,$*) $(VM)/unpack kernel $* $(@D)

$(BUILD)/headers/%/release:
	@$(call tools_for,$*) $(VM)/packages module $(if $(call cross_for,$*),cross)
	@$(call tools_for,$*) $(VM)/unpack headers $* $(@D)

module-%: $(BUILD)/headers/%/release FORCE
	+@$(call tools_for,$*) make -s module W=1 KVER=$$(cat $<)-only KDIR=$(<D)/headers \
		$(call cross_for,$*)

DEBUG_KERNELS := kasan kcsan

$(GUEST)/tree/Makefile:
	@$(VM)/unpack tree 6.12 $(@D)

$(DEBUG_KERNELS:%=$(GUEST)/%/release): $(GUEST)/%/release: $(VM)/config/base $(VM)/config/% \
		| $(GUEST)/tree/Makefile $(GUEST)/6.12/release
	@$(VM)/packages debug
	@$(VM)/debug-kernel $* $(GUEST)/tree $(GUEST)/6.12 $(@D)

YNL := $(LINUX)/tools/net/ynl/cli.py

$(LINUX)/scripts/checkpatch.pl $(YNL) &:
	@$(VM)/unpack source 6.12 $(LINUX)

$(CLIENTS)/tests: $(VM)/unpack
	@$(VM)/unpack clients $(@D)
	@touch $@

DEPMOD = PATH=$$PATH:/usr/sbin:/sbin depmod -b $(@D) $$(cat $(@D)/release)

# With the rest, this makes of a kernel's folder what mu-run takes for a bundle.
$(GUEST)/%/initramfs: $(GUEST)/%/release $(MU_RUN)/init $(MU_RUN)/mkinitramfs
	@echo $(if $(call cross_for,$*),aarch64,x86_64) >$(@D)/architecture
	@ln -sfn $(if $(call cross_for,$*),../../arm64/guest,..)/stage $(@D)/stage
	@$(if $(filter $(DEBUG_KERNELS),$*),ln -sfr $(VM)/epilogue $(@D))
	@$(DEPMOD)
	@$(MU_RUN)/mkinitramfs $(@D) $(@D)

# Soft-MU goes into the guest kernel's own module tree, as "make install" puts it.
$(GUEST)/%/installed: $(GUEST)/%/initramfs $(MODULE_SOURCES)
	+@$(call tools_for,$*) make -s install-module W=1 KVER=$$(cat $(@D)/release) \
		KDIR=$(@D)/headers DESTDIR=$(@D) $(call cross_for,$*) \
		$(if $(filter $(DEBUG_KERNELS),$*),KCFLAGS=-DMU_THREAD_BUSY_NS=200000) \
		$(if $(filter kasan,$*),GCOV_PROFILE=y MU_FILE_BY_FILE=y)
	@$(DEPMOD)
	@touch $@

$(BUILD)/module/%.standard-only: $(GUEST)/%/release $(MODULE_SOURCES)
	+@$(call tools_for,$*) make -s module W=1 KVER=$$(cat $<) KDIR=$(<D)/headers \
		CONFIG_RDMA_MU_EXTENDED=n
	@touch $@

$(GUEST)/staged: $(PROVIDER) $(MUDV) $(if $(MPI),$(MUDV_MPI)) $(MUCTL) $(MUCTL_COMPLETION) \
		 $(wildcard Documentation/man/*)
	@$(MAKE) -s install-provider install-mudv install-mudv-mpi install-muctl DESTDIR=$(GUEST)/stage
	@touch $@

.PRECIOUS: $(BUILD)/headers/%/release $(GUEST)/%/release $(GUEST)/%/initramfs $(GUEST)/%/installed
.PHONY: FORCE
guest-%: FORCE
	@$(VM)/packages guest
	@$(MAKE) $(GUEST)/$*/installed $(GUEST)/staged

ARM64 := $(VM)/debian13 --same-build $(VM)/arm64
ARM64_ROOT := /var/cache/soft-mu/debian13-arm64
ARM64_LIBS := /usr/lib/aarch64-linux-gnu
ARM64_MAKE := $(ARM64) env PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_ROOT)$(ARM64_LIBS)/pkgconfig make -s BUILD=$(BUILD)/arm64 \
	LINUX=$(LINUX) MPI= libdir=$(ARM64_LIBS) providerdir=$(ARM64_LIBS)/libibverbs \
	CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)'

guest-7.3-arm64 guest-7.3-arm64-16k: guest-%: FORCE
	@$(VM)/packages guest
	@$(MAKE) $(GUEST)/$*/installed
	+@$(ARM64_MAKE) $(BUILD)/arm64/guest/staged

bare-guest-%: FORCE
	@$(VM)/packages guest
	@$(MAKE) $(GUEST)/$*/initramfs

BUNDLE = mu-run-$(VERSION)-$(file <$(GUEST)/$(KERNEL)/architecture)

.PHONY: bundle pack-bundle
bundle:
	@$(MAKE) $(JOBS) -s guest-$(KERNEL)
	@$(MAKE) -s pack-bundle

pack-bundle:
	rm -rf $(BUILD)/$(BUNDLE)
	install -D -t $(BUILD)/$(BUNDLE) $(MU_RUN)/mu-run
	install -m 644 -t $(BUILD)/$(BUNDLE) COPYING Documentation/man/mu-run.1
	$(call install_mu_run,$(BUILD)/$(BUNDLE))
	$(VM)/bundle $(GUEST)/$(KERNEL) $(MUCTL) $(BUILD)/$(BUNDLE)
	tar -czf $(BUILD)/$(BUNDLE).tar.gz -C $(BUILD) --owner=0 --group=0 $(BUNDLE)
	rm -r $(BUILD)/$(BUNDLE)
	@echo $(BUILD)/$(BUNDLE).tar.gz

# The command reaches the guest as it was typed: make expands none of it.
unexport CMD
.PHONY: run
run: export MU_COMMAND := $(value CMD)
run:
	@test -n "$$MU_COMMAND" || { echo "Usage: make run CMD='./my_test'" >&2; exit 2; }
	@$(VM)/run --kernel $(KERNEL) $(if $(TIMEOUT),--timeout $(TIMEOUT)) \
		$(if $(GUESTS),--guests $(GUESTS)) "$$MU_COMMAND"

SUITE := tools/testing/selftests/mu
TEST_OBJ := $(BUILD)/tests/obj
TEST_LIB := $(TEST_OBJ)/lib/ends.o $(TEST_OBJ)/lib/util.o

BENCH := tools/testing/bench
ROUNDS ?= 5
PARTS ?= one-host ring paging sizes scale clients two-hosts namespaces incast distance queues \
	 tunnels rails direct

BENCH_PROGRAMS := $(patsubst $(BENCH)/%.c,$(BUILD)/bench/%,$(wildcard $(BENCH)/*.c))

BENCH_ON_VERBS := $(addprefix $(BUILD)/bench/,scale paging gather instructions)

$(BENCH_ON_VERBS): $(TEST_LIB) $(MUDV)
$(BENCH_ON_VERBS): LIBRARIES = $(MUDV_LIBS) -libverbs -pthread
$(BUILD)/bench/mpi_%: LIBRARIES = $(MPI_CFLAGS) $(MPI_LIBS)
$(BUILD)/bench/ring: $(PROVIDER_FILES) $(UAPI)
$(BUILD)/bench/ring: LIBRARIES = -flto=auto -libverbs -ldl -pthread
$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BENCH)/%.c $(wildcard $(BENCH)/*.h) tools/testing/lib/clock.h
	@mkdir -p $(@D)
	$(CC) $(PROVIDER_CFLAGS) $(MUDV_CFLAGS) -I$(SUITE)/lib $(CFLAGS) -o $@ $(filter %.c %.o,$^) \
		$(LIBRARIES)

$(BUILD)/siw/%/Makefile: | $(GUEST)/%/release
	@$(call tools_for,$*) $(VM)/unpack siw $* $(@D)

# Debian builds no siw, but its source package has it.
$(BUILD)/siw/%/siw.ko: $(BUILD)/siw/%/Makefile $(GUEST)/%/release
	+@$(call tools_for,$*) make -s -C $(GUEST)/$*/headers M=$(abspath $(@D)) CONFIG_RDMA_SIW=m \
		$(NO_BTF) modules

.PRECIOUS: $(BUILD)/siw/%/Makefile
.PHONY: demo bench
demo:
	@$(VM)/packages guest bench
	@mkdir -p $(BUILD)/bench
	@$(VM)/run --kernel $(KERNEL) '$(BENCH)/measure demo' >$(BUILD)/bench/demo.txt
	@echo
	@python3 -B $(BENCH)/report.py $(BUILD)/bench/demo.txt

# The rivals are those of the newest kernel.
bench: KERNEL = 7.3
bench:
	@test "$(ROUNDS)" -ge 3 || { echo "A median needs ROUNDS=3 or more." >&2; exit 2; }
	@$(VM)/packages guest test bench compare clients
	@$(MAKE) $(JOBS) -s $(BENCH_PROGRAMS) $(BUILD)/siw/$(KERNEL)/siw.ko $(CLIENTS)/tests \
		$(BUILD)/tests/steady $(BUILD)/tests/crowd
	@for part in $(PARTS); do \
		if [ $$part = ring ]; then \
			for round in $$(seq $(ROUNDS)); do $(BUILD)/bench/ring || exit; done; \
			continue; \
		fi; \
		case $$part in \
		rails) command="measure-rails $(ROUNDS) $(BUILD)/tests" ;; \
		direct) command="measure-direct $(ROUNDS) $(BUILD)/bench" ;; \
		namespaces | incast | distance | queues | tunnels) \
			command="measure-congestion $$part $(ROUNDS) $(BUILD)/tests" ;; \
		*) command="measure $$part $(ROUNDS) $(BUILD)/bench" ;; \
		esac; \
		$(VM)/run --kernel $(KERNEL) --timeout $$((600 * $(ROUNDS))) \
			--env MU_BENCH_SIW=$(abspath $(BUILD))/siw/$(KERNEL)/siw.ko \
			$$(test $$part != two-hosts || echo --guests 2 --cpus 1) \
			$$(test $$part != queues || echo --cpus 4) "$(BENCH)/$$command" || exit; \
	done >$(BUILD)/bench/samples.txt
	@echo
	@python3 -B $(BENCH)/report.py --json $(BUILD)/bench/results.json \
		--plots $(BUILD)/bench $(BUILD)/bench/samples.txt
	@echo "Every sample is in $(BUILD)/bench/results.json."

# The sources are in a folder for each subject. The programs all go into $(BUILD)/tests.
TEST_MAINS := $(patsubst $(SUITE)/%.c,%,$(wildcard $(SUITE)/*/*_test.c)) \
	      wire/crowd wire/exchange wire/steady stress/churn \
	      clients/mpi_check clients/mpi_collectives
TESTS := $(addprefix $(BUILD)/tests/,$(notdir $(TEST_MAINS)))
TEST_CFLAGS = $(PROVIDER_CFLAGS) -isystem $(LINUX)/tools/testing/selftests $(MUDV_CFLAGS) \
	      -I$(SUITE)/lib
SHIM_CFLAGS := -I$(SUITE)/unit/shim -I$(DRIVER)
TEST_HEADERS := $(wildcard $(SUITE)/*/*.h $(SUITE)/diag/bugs/*.h userspace/provider/*.h \
		userspace/provider/*/*.h) $(MUDV_HEADERS) $(UAPI) $(LINUX)/scripts/checkpatch.pl

$(TEST_OBJ)/%.o: $(SUITE)/%.c $(LINUX)/scripts/checkpatch.pl
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(TEST_OBJ)/*/*.d)

DIRECT_TESTS := $(patsubst %,$(BUILD)/tests/%_test,counter inject group join responder requester \
		allocation random cgroup quota fork waiting liberties)

$(TEST_OBJ)/clients/mpi_%.o: TEST_CFLAGS += $(MPI_CFLAGS)
$(BUILD)/tests/mpi_%: LIBRARIES = $(MPI_LIBS)
$(DIRECT_TESTS): LIBRARIES = $(MUDV_LIBS)
$(DIRECT_TESTS): | $(MUDV)
$(BUILD)/tests/packet_test $(BUILD)/tests/frame_test: $(TEST_OBJ)/wire/garble.o
$(patsubst %,$(BUILD)/tests/%_test,packet responder requester backpressure): \
	$(TEST_OBJ)/wire/roce_peer.o
$(BUILD)/tests/group_test $(BUILD)/tests/join_test: $(TEST_OBJ)/direct/members.o
$(BUILD)/tests/cm_test $(BUILD)/tests/users_test $(BUILD)/tests/churn: $(TEST_OBJ)/lib/cm.o
$(BUILD)/tests/fabric_test: LIBRARIES = -lfabric

$(foreach main,$(filter-out unit/%,$(TEST_MAINS)), \
	$(eval $(BUILD)/tests/$(notdir $(main)): $(TEST_OBJ)/$(main).o))

$(filter-out %/arithmetic_test,$(TESTS)): $(TEST_LIB)
	$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -libverbs -lrdmacm -pthread

# The same program, for the MPICH that was unpacked. gcc takes its MPI_STATUSES_IGNORE for an array.
MULTIARCH = $(shell $(CC) -print-multiarch)

$(BUILD)/tests/mpich_check: $(SUITE)/clients/mpi_check.c $(TEST_OBJ)/lib/util.o $(CLIENTS)/tests
	$(CC) $(TEST_CFLAGS) -isystem $(CLIENTS)/usr/include/$(MULTIARCH)/mpich $(CFLAGS) $(LDFLAGS) \
		-Wno-stringop-overflow -o $@ $(filter %.c %.o,$^) -L$(CLIENTS)/usr/lib/$(MULTIARCH) -lmpich

# The checker's reports must name these programs' lines, so they are built as for a debugger.
BUGS := $(patsubst $(SUITE)/diag/%.c,$(BUILD)/tests/%,$(wildcard $(SUITE)/diag/bugs/*.c))
SANITIZED := $(addprefix $(BUILD)/tests/sanitized,-address -thread -memory) $(BUILD)/tests/sanitized

$(BUGS) $(BUILD)/tests/sanitized: $(BUILD)/tests/%: $(SUITE)/diag/%.c $(SUITE)/diag/bugs/setup.h
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -g $(LDFLAGS) -o $@ $< -libverbs -pthread

$(BUILD)/tests/sanitized-%: $(SUITE)/diag/sanitized.c $(SUITE)/diag/bugs/setup.h
	@mkdir -p $(@D)
	clang $(USER_CFLAGS) -g -fsanitize=$* -o $@ $< -libverbs -pthread

# As a user would build them, from what was installed.
EXAMPLES := $(patsubst userspace/examples/%.c,$(BUILD)/tests/example_%,$(wildcard userspace/examples/*.c))
STAGED_MUDV = PKG_CONFIG_SYSROOT_DIR=$(GUEST)/stage PKG_CONFIG_PATH=$(GUEST)/stage$(libdir)/pkgconfig \
	pkg-config --cflags --libs libmudv

$(BUILD)/tests/example_%: userspace/examples/%.c userspace/examples/loopback.h $(GUEST)/staged
	@mkdir -p $(@D)
	$(CC) -Wall -Wextra $(CFLAGS) $(LDFLAGS) -o $@ $< -pthread $$($(STAGED_MUDV))

# $(call consumer,series,arguments)
define consumer
	@mkdir -p $(BUILD)/consumer/$(file <$(GUEST)/$(1)/release)
	+@cd $(BUILD)/consumer/$(file <$(GUEST)/$(1)/release) && cp -sf $(CURDIR)/$(SUITE)/verbs/module/* . && \
		$(call tools_for,$(1)) make -s -C $(abspath $(GUEST)/$(1)/headers) M=$$PWD $(NO_BTF) \
		$(call cross_for,$(1)) $(2) modules
endef

$(BUILD)/consumer/%.built: $(GUEST)/%/release $(wildcard $(SUITE)/verbs/module/*)
	$(call consumer,$*)
	@touch $@

$(BUILD)/tests/arithmetic_test: $(SUITE)/unit/arithmetic_test.c $(DRIVER)/core/copy.c \
				$(TEST_OBJ)/lib/util.o $(wildcard $(DRIVER)/core/*.h) \
				$(DRIVER)/engine/payoff.h
	$(CC) $(TEST_CFLAGS) $(SHIM_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^)

include tools/testing/fuzz/fuzz.mk

.PRECIOUS: $(TEST_OBJ)/%.o
.PHONY: tests check quick
tests: $(TESTS) $(FUZZER) $(PROTOCOL_TEST) $(EXAMPLES) $(BUGS) $(SANITIZED) $(CLIENTS)/tests \
       $(KERNELS:%=$(BUILD)/consumer/%.built)

check:
	@$(VM)/packages guest test clients
	@$(MAKE) $(JOBS) -s tests $(YNL) $(KERNELS:%=$(GUEST)/%/installed) \
		$(patsubst %,$(BUILD)/module/%.standard-only,$(if $(FULL),$(KERNELS),$(firstword $(KERNELS))))
	@FULL=$(FULL) STAGE='$(STAGE)' tools/testing/check $(BUILD)/tests $(KERNELS)

QUICK_TESTS := $(patsubst %,$(BUILD)/tests/%_test,arithmetic reliable datagram verbs error srq \
	       keys mailbox alias claim completion)

quick:
	@$(VM)/packages guest test
	@$(MAKE) $(JOBS) -s $(QUICK_TESTS) $(PROTOCOL_TEST) $(BUILD)/consumer/$(KERNEL).built \
		$(GUEST)/$(KERNEL)/installed
	@STAGE=quick tools/testing/check $(BUILD)/tests $(KERNEL)

# No kernel that Debian packages has lockdep. The kasan kernel has, and is built on first use.
.PHONY: check-lockdep
check-lockdep:
	@$(VM)/packages guest test clients
	@$(MAKE) $(JOBS) -s tests $(GUEST)/kasan/installed KERNELS=kasan
	@STAGE=lockdep MU_TEST_LOGS=$(BUILD)/logs/lockdep guest_timeout=3600 \
		tools/testing/check $(BUILD)/tests kasan

CORE_TESTS := $(patsubst %,tests/%_test,verbs reliable unreliable datagram srq keys error cm order \
	      cq lifetime idle counter race mailbox alias claim completion stream fork waiting \
	      packet responder requester backpressure frame users odp xrc shared)

.PHONY: arm64-tests
arm64-tests: $(LINUX)/scripts/checkpatch.pl
	+@$(ARM64_MAKE) $(addprefix $(BUILD)/arm64/,$(CORE_TESTS))

LONG_PARTS := kasan kcsan older newest core seeded endurance fuzz arm64 planted packages releases \
	      clients containers
LONG_KERNELS = $(KERNELS) $(if $(filter planted,$(PARTS)),$(DEBUG_KERNELS),$(filter $(DEBUG_KERNELS),$(PARTS)))

.PHONY: check-long
check-long: PARTS = $(LONG_PARTS)
check-long:
	@$(VM)/packages guest test clients long
	@$(MAKE) $(JOBS) -s tests $(BUILD)/tests/mpich_check $(YNL) $(LONG_KERNELS:%=$(GUEST)/%/installed) \
		KERNELS='$(LONG_KERNELS)'
	@tools/testing/check-long $(BUILD)/tests $(PARTS)

include tools/testing/lint.mk
