# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The pkg-config name of the MPI to build for. With none, libmudv-mpi is left out.
MPI ?= $(shell pkg-config --exists ompi-c 2>/dev/null && echo ompi-c)
MPI := $(MPI)
MPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI)))
MPI_LIBS = $(shell pkg-config --libs $(MPI))
MUDV_MPI := $(BUILD)/mudv/libmudv-mpi.so

.PHONY: mudv-mpi install-mudv-mpi
mudv-mpi: $(if $(MPI),$(MUDV_MPI))

# The library has its own copy of the group code: a barrier is so short that a call into
# libmudv would add to its time.
$(MUDV_MPI): $(wildcard userspace/mpi/*.[ch]) $(MUDV_SOURCES) $(MUDV_HEADERS) $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(MUDV_CFLAGS) $(MPI_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-plt -flto \
		-fvisibility=hidden -shared $(LDFLAGS) -Wl,-z,defs,-soname,$(@F) -o $@ $(filter %.c,$^) \
		$(MPI_LIBS) -libverbs -ldl -pthread

install-mudv-mpi: mudv-mpi
ifneq ($(MPI),)
	install -D -m 644 -t $(DESTDIR)$(libdir) $(MUDV_MPI)
	install -D -m 644 -t $(DESTDIR)$(mandir)/man7 Documentation/man/libmudv-mpi.7
	$(LDCONFIG)
endif
