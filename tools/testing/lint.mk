# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

DRIVER_FILES := $(filter %.c %.h,$(MODULE_SOURCES))
USER_FILES := $(filter-out $(SUITE)/verbs/module/% $(FUZZ)/%,$(shell find userspace tools -name '*.c'))
PYTHON_FILES := $(shell find tools -name '*.py')
SHELL_FILES := .ci/run $(MUCTL_COMPLETION) $(shell grep -rlE '^\#!/bin/(bash|busybox)|^\# shellcheck shell' \
	tools userspace packaging)
REASONS := include/uapi/rdma/mu-reasons.h
REASON_TABLE := Documentation/reason-table.rst

LINTERS := $(addprefix lint-,kbuild imports planted checkpatch fuzz user shell python manual reasons netlink)
.PHONY: lint lint-module $(LINTERS)
lint:
	@$(VM)/packages guest test lint
	@$(MAKE) $(JOBS) -s $(GUEST)/6.12/release $(LINUX)/scripts/checkpatch.pl $(YNL)
	@$(MAKE) $(JOBS) -s -O $(LINTERS)
	@echo "lint: clean"

LINTED := $(BUILD)/lint/module

lint-module:
	$(call kbuild,$(GUEST)/6.12/headers,$(LINTED),W=1 C=2 MU_FILE_BY_FILE=y)
	$(call consumer,6.12,W=1 C=2)

# W=1 and sparse only warn, so here any word from them fails.
lint-kbuild:
	@rm -rf $(LINTED) $(BUILD)/consumer
	@said=$$($(MAKE) -s lint-module 2>&1) && test -z "$$said" || { echo "$$said"; false; }

lint-imports:
	@cd $(DRIVER) && awk -f $(CURDIR)/tools/testing/imports.awk \
		$(patsubst $(DRIVER)/%,%,$(filter $(DRIVER)/%,$(DRIVER_FILES)))

lint-planted:
	@said=$$(tools/testing/planted_test.sh --dry-run) || { echo "$$said" | grep -v '^ok'; false; }

CHECKPATCH := perl $(LINUX)/scripts/checkpatch.pl --no-tree --strict --terse --no-summary --show-types

# A macro of compat.h may stand for nothing, or for part of a declaration. So may an X-macro.
MACRO_FILES := $(REASONS) $(addprefix $(DRIVER)/,compat.h core/reason.c core/stats.c core/stats.h)

lint-checkpatch:
	@$(CHECKPATCH) --ignore MACRO_ARG_UNUSED,MACRO_ARG_REUSE,COMPLEX_MACRO --file $(MACRO_FILES)
	@$(CHECKPATCH) --file $(filter-out $(MACRO_FILES),$(DRIVER_FILES)) $(DRIVER)/Kconfig \
		$(wildcard $(SUITE)/verbs/module/*.c)

# The fuzzer and the protocol test are kernel code that clang builds with -Werror. They have to
# define jiffies, and libFuzzer's entry point.
lint-fuzz: $(FUZZER) $(PROTOCOL_TEST)
	@$(CHECKPATCH) --ignore VOLATILE,CAMELCASE --file $(FUZZ_SOURCES) \
		$(wildcard $(FUZZ)/*.h $(FUZZ)/protocol/*.h)

lint-user: $(USER_FILES:%=$(BUILD)/lint/%.ok)

$(BUILD)/lint/$(SUITE)/unit/arithmetic_test.c.ok: LINT_CFLAGS = $(SHIM_CFLAGS)
$(BUILD)/lint/$(SUITE)/clients/mpi_%: LINT_CFLAGS = $(MPI_CFLAGS)
$(BUILD)/lint/userspace/mpi/%: LINT_CFLAGS = $(MPI_CFLAGS)
$(BUILD)/lint/$(BENCH)/%: LINT_CFLAGS = $(MPI_CFLAGS)
$(BUILD)/lint/userspace/muctl/%: LINT_CFLAGS = $(MUCTL_CFLAGS)

# The tests' objects are kept, so that they too are not built twice.
LINT_OBJECT = $(if $(filter $(SUITE)/%,$<),$(<:$(SUITE)/%.c=$(TEST_OBJ)/%.o),/dev/null)
LINT_OUTPUT = $(if $(filter $(SUITE)/%,$<),-MMD -MP) -o $(LINT_OBJECT)

$(BUILD)/lint/%.ok: % $(TEST_HEADERS) $(DRIVER_FILES) .clang-tidy
	@mkdir -p $(@D) $(dir $(LINT_OBJECT))
	@$(CC) $(TEST_CFLAGS) $(LINT_CFLAGS) -O2 $(CFLAGS) -Werror -c $(LINT_OUTPUT) $<
	@clang-tidy --quiet $< -- $(TEST_CFLAGS) $(LINT_CFLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

# The manual builds with no warning. Each call in the header has a page, and is exported
# unless it is inline. C++ can use it.
lint-manual:
	@sphinx-build -W --keep-going -q -E Documentation $(BUILD)/html
	@said=$$(for page in Documentation/man/*; do groff -man -ww -z $$page 2>&1; done; \
		for name in $$(grep -o 'mudv_[a-z_]*(' $(MUDV_HEADER) | tr -d '('); do \
			sed -n '/^.SH NAME/,/\\-/p' Documentation/man/*.3 | grep -qw $$name || \
				echo "$$name has no page"; \
			grep -qE "inline .*$$name\(|^\s$$name;" $(MUDV_HEADER) userspace/mudv/libmudv.map || \
				echo "$$name is not exported"; \
		done); test -z "$$said" || { echo "$$said"; false; }
	@echo '#include <infiniband/mudv.h>' | \
		$(CXX) -Wall -Wextra -Werror -fsyntax-only -Iinclude/uapi $(MUDV_CFLAGS) -x c++ -

.PHONY: reason-table
reason-table:
	@table=$$(tools/reason_table.py $(REASONS)) && printf '%s\n' "$$table" >$(REASON_TABLE)

lint-reasons:
	@tools/reason_table.py $(REASONS) | diff -u $(REASON_TABLE) - || \
		{ echo "$(REASON_TABLE) is stale: run 'make reason-table'."; false; }

lint-netlink: $(YNL)
	@/usr/bin/python3 -B tools/testing/netlink_spec.py $(LINUX) \
		Documentation/netlink/specs/rdma_mu.yaml include/uapi/rdma/mu-netlink.h

lint-shell:
	@shellcheck -x $(SHELL_FILES)

lint-python:
	@flake8 $(PYTHON_FILES)
	@mypy --strict --no-error-summary --cache-dir $(BUILD)/lint/mypy \
		$(filter-out $(SUITE)/%,$(PYTHON_FILES))
