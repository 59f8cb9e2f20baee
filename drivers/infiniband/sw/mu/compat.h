/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the kernel versions that we build for. */
#ifndef MU_COMPAT_H
#define MU_COMPAT_H

#include <linux/mm.h>
#include <linux/netdevice.h>
#include <linux/timer.h>
#include <linux/version.h>
#include <rdma/uverbs_ioctl.h>

/* Kconfig rules these out, but a build outside the tree does not ask it. */
#if !defined(CONFIG_64BIT) || defined(CONFIG_ARCH_HAS_CPU_CACHE_ALIASING)
#error "Soft-MU needs a 64-bit kernel whose caches do not alias"
#endif
#if !defined(CONFIG_NETFILTER)
#error "Soft-MU needs CONFIG_NETFILTER, to keep users from forging its packets"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define IB_DEVICE_ATOMIC_WRITE		BIT_ULL(40)
#define IB_OPCODE_RC_ATOMIC_WRITE	0x1d
#define IB_UVERBS_WC_ATOMIC_WRITE	9
#define timer_delete			del_timer
#define timer_delete_sync		del_timer_sync
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define MU_FILL_RES_SRQ_OP(op)
#else
#define MU_FILL_RES_SRQ_OP(op)	.fill_res_srq_entry = (op),
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
static inline struct net_device *alloc_netdev_dummy(int sizeof_priv)
{
	struct net_device *ndev = kzalloc(sizeof(*ndev), GFP_KERNEL);

	if (ndev)
		init_dummy_netdev(ndev);
	return ndev;
}

#define mu_free_netdev_dummy	kfree
#else
#define mu_free_netdev_dummy	free_netdev
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define mu_create_cq_args	ib_udata
#define mu_create_cq_udata(args) (args)
#else
#define mu_create_cq_args	uverbs_attr_bundle

static inline struct ib_udata *mu_create_cq_udata(struct uverbs_attr_bundle *args)
{
	return args ? &args->driver_udata : NULL;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

#endif /* MU_COMPAT_H */
