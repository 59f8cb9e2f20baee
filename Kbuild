# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Builds the driver outside the kernel tree.
CONFIG_RDMA_MU := m
CONFIG_RDMA_MU_EXTENDED ?= y
mu := drivers/infiniband/sw/mu

include $(src)/$(mu)/Makefile
ccflags-y := -I$(src)/$(mu) -I$(src)/include/uapi -I$(obj)
ccflags-$(CONFIG_RDMA_MU_EXTENDED) += -DCONFIG_RDMA_MU_EXTENDED=1

# Reading the kernel's headers takes most of the time, so the driver is compiled as three
# units, which is four times as quick. MU_FILE_BY_FILE=y builds as the kernel's tree would.
mu_unit_engine := $(filter core/% diag/% engine/% mailbox/%,$(rdma_mu-y))
mu_unit_wire := $(filter wire/%,$(rdma_mu-y))
mu_unit_control := $(filter-out $(mu_unit_engine) $(mu_unit_wire) main.o,$(rdma_mu-y)) main.o
mu_units := wire engine control
rdma_mu-y := $(if $(MU_FILE_BY_FILE),$(addprefix $(mu)/,$(rdma_mu-y)),$(mu_units:%=unit_%.o))

quiet_cmd_mu_unit = GEN     $@
      cmd_mu_unit = { echo '$(pound)define pr_fmt(fmt) KBUILD_MODNAME ": " fmt'; \
		      printf '$(pound)include "%s"\n' $(mu_unit_$*:.o=.c); } >$@

$(mu_units:%=$(obj)/unit_%.c): $(obj)/unit_%.c: FORCE
	$(call if_changed,mu_unit)

# Each probe that fails to compile defines its name for compat.h.
quiet_cmd_mu_probe = PROBE   $@
      cmd_mu_probe = LC_ALL=C $(CC) $(c_flags) -fsyntax-only $< \
		     $(call cc-option,-ftrack-macro-expansion=0,-ferror-limit=0) 2>&1 | \
		     sed -nE 's/^(MU_LACKS_[A-Z0-9_]+):[0-9:]+ error:.*/$(pound)define \1/p' | uniq >$@

$(obj)/probed.h: $(src)/$(mu)/probes.c $(objtree)/include/config/auto.conf FORCE
	$(call if_changed,mu_probe)

$(addprefix $(obj)/,$(rdma_mu-y)): $(obj)/probed.h

targets += probed.h $(mu_units:%=unit_%.c)
