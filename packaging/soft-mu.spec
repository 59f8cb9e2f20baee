# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# A provider serves only the release of rdma-core that it was built with.
%global rdma_core %(pkg-config --modversion libibverbs 2>/dev/null | cut -d . -f 3 | grep . || echo 0)
%global directories prefix=%{_prefix} libdir=%{_libdir} providerdir=%{_libdir}/libibverbs MPI=
# This one runs in the guest's initramfs, which has no /usr.
%global __brp_mangle_shebangs_exclude_from /mu-run/init$
%global __requires_exclude_from /mu-run/init$
%global _build_id_links alldebug
%global about %{expand:
Soft-MU gives a machine with no RDMA hardware a verbs device. Within a host
it copies data once; between hosts it speaks RoCEv2.}

Name:           soft-mu
Version:        0.2.0
Release:        1%{?dist}
Summary:        Software RDMA adapter
Group:          System/Kernel and hardware
License:        GPL-2.0-only OR Linux-OpenIB
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  binutils
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libnl-genl-3.0)
BuildRequires:  pkgconfig(libnl-route-3.0)
%ifarch x86_64 aarch64 ppc64le s390x
BuildRequires:  valgrind-devel
%endif
Requires:       %{name}-provider%{?_isa} = %{version}-%{release}
Recommends:     %{name}-dkms = %{version}-%{release}

%description %{about}

This package has muctl, which makes devices, changes their settings, and says
why requests failed.

%package dkms
Summary:        Kernel module source of the Soft-MU RDMA adapter
Group:          System/Kernel and hardware
BuildArch:      noarch
Requires:       dkms
Requires(post): dkms
Requires(preun): dkms

%description dkms %{about}

DKMS builds the module, rdma_mu, for each kernel whose headers are installed.

%package provider
Summary:        Verbs provider of the Soft-MU RDMA adapter
Group:          System/Libraries
Requires:       rdma-core >= %{rdma_core}
Conflicts:      rdma-core >= %{lua: print(math.floor(rpm.expand("%{rdma_core}") + 1))}

%description provider %{about}

Programs see such a device only if this plug-in is installed. A container
needs this package, and leaves the kernel module to its host.

%package run
Summary:        Runs a command in a guest that has a Soft-MU RDMA adapter
Group:          Development/Tools
BuildArch:      noarch
Requires:       %{name} = %{version}-%{release}
Requires:       busybox
Requires:       cpio
Requires:       kmod
Recommends:     (qemu-system-x86-core if filesystem(x86-64))
Recommends:     (qemu-system-aarch64-core if filesystem(aarch-64))

%description run %{about}

mu-run is for those who have no root, or whose kernel has no RDMA core.

%package -n libmudv1
Summary:        Direct verbs of the Soft-MU RDMA adapter
Group:          System/Libraries
Requires:       %{name}-provider%{?_isa} = %{version}-%{release}

%description -n libmudv1 %{about}

libmudv adds what verbs lack: byte counters, raw injection, and groups with
barrier and broadcast.

%package -n libmudv-devel
Summary:        Headers and manual of Soft-MU's direct verbs
Group:          Development/Libraries
Requires:       libmudv1%{?_isa} = %{version}-%{release}

%description -n libmudv-devel %{about}

This package has what it takes to build programs against libmudv.

%prep
%autosetup

%build
%set_build_flags
%make_build provider mudv muctl %{directories}

%install
make install-source install-provider install-mudv install-muctl install-mu-run \
    DESTDIR=%{buildroot} %{directories}
chmod 755 %{buildroot}%{_libdir}/libibverbs/*.so %{buildroot}%{_libdir}/libmudv.so.*.*

%post dkms
dkms add -m %{name} -v %{version} --rpm_safe_upgrade || :
dkms autoinstall || :

%preun dkms
dkms remove -m %{name} -v %{version} --all --rpm_safe_upgrade || :

%post -n libmudv1 -p /sbin/ldconfig

%postun -n libmudv1 -p /sbin/ldconfig

%files
%license COPYING
%doc README.md Documentation/*.rst Documentation/netlink
%{_bindir}/muctl
%{_datadir}/bash-completion/completions/muctl
%{_mandir}/man8/muctl.8*

%files dkms
%license COPYING
%{_prefix}/src/%{name}-%{version}

%files provider
%license COPYING
%config(noreplace) %{_sysconfdir}/libibverbs.d/mu.driver
%{_libdir}/libibverbs/libmu-rdmav*.so

%files run
%{_bindir}/mu-run
%{_datadir}/mu-run
%{_mandir}/man1/mu-run.1*

%files -n libmudv1
%{_libdir}/libmudv.so.*

%files -n libmudv-devel
%{_includedir}/infiniband/mudv.h
%{_includedir}/rdma/mu-*.h
%{_libdir}/libmudv.so
%{_libdir}/pkgconfig/libmudv.pc
%{_mandir}/man3/mudv_*.3*
%{_mandir}/man7/mudv.7*

%changelog
* Thu Dec 31 2026 Softmu maintainers <maintainers@users.noreply.softmu.example> - 0.2.0-1
- See debian/changelog in the source.
