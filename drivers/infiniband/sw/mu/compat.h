/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Every difference between the supported kernels. The driver is written for the newest kernel, and
 * this file supplies what probes.c has found missing from an older one.
 */
#ifndef MU_COMPAT_H
#define MU_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/netdevice.h>
#include <linux/sched/coredump.h>
#include <linux/timer.h>
#include <rdma/uverbs_ioctl.h>

#include "probed.h"

/* Kconfig rules these configurations out, but an out-of-tree build does not use Kconfig. */
#if !defined(CONFIG_64BIT) || defined(CONFIG_ARCH_HAS_CPU_CACHE_ALIASING)
#error "Soft-MU needs a 64-bit kernel whose caches do not alias"
#endif
#if !IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS) || !IS_ENABLED(CONFIG_NET_UDP_TUNNEL)
#error "Soft-MU needs CONFIG_INFINIBAND_USER_ACCESS and CONFIG_NET_UDP_TUNNEL"
#endif
#if !defined(CONFIG_NETFILTER)
#error "Soft-MU needs CONFIG_NETFILTER, to keep users from forging its packets"
#endif

#if !defined(CONFIG_MMU_NOTIFIER)
#error "Soft-MU needs CONFIG_MMU_NOTIFIER, which CONFIG_INFINIBAND_ON_DEMAND_PAGING selects"
#endif

/* The core kernel. */

#ifdef MU_LACKS_LINUX_UNALIGNED
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

#ifdef MU_LACKS_TIMER_DELETE
#define timer_delete		del_timer
#endif

#ifdef MU_LACKS_TIMER_DELETE_SYNC
#define timer_delete_sync	del_timer_sync
#endif

#ifdef MU_LACKS_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef MU_LACKS_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

/* Whether a failed vmalloc() leaves its pages to a worker. */
#ifdef MU_LACKS_DEFERRED_VFREE
#define MU_VMALLOC_FREES_LATE	false
#else
#define MU_VMALLOC_FREES_LATE	true
#endif

#ifdef MU_LACKS_EXEC_STATE
#define mu_current_is_dumpable()	(get_dumpable(current->mm) == SUID_DUMP_USER)
#else
#include <linux/sched/exec_state.h>

/* The kernel's own accessor is not exported. Only the task itself replaces the pointer. */
static inline bool mu_current_is_dumpable(void)
{
	return READ_ONCE(rcu_dereference_protected(current->exec_state, true)->dumpable) ==
	       TASK_DUMPABLE_OWNER;
}
#endif

/* Whether crc32_le() uses the CPU's instructions by itself, without the crypto API. */
#ifdef MU_LACKS_CRC32_OPTIMIZATIONS
#define MU_CRC32_IS_OPTIMIZED	false
#else
#define MU_CRC32_IS_OPTIMIZED	true
#endif

#ifdef MU_LACKS_GUP_WITHOUT_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifdef MU_LACKS_DMA_BUF_UNLOCKED
#define dma_buf_vmap_unlocked	dma_buf_vmap
#define dma_buf_vunmap_unlocked	dma_buf_vunmap
#endif

/* MODULE_IMPORT_NS() takes a word on some kernels and a string on others. All make this of it. */
#define MU_IMPORT_NS(name)	MODULE_INFO(import_ns, name)

/* The network stack. */

#ifdef MU_LACKS_ALLOC_NETDEV_DUMMY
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

#ifdef MU_LACKS_FLOWI4_DSCP
#define MU_FLOWI4_DSCP(dscp)	.flowi4_tos = inet_dscp_to_dsfield(dscp)
#else
#define MU_FLOWI4_DSCP(dscp)	.flowi4_dscp = (dscp)
#endif

#ifdef MU_LACKS_TUNNEL_SETUP_BY_SOCK
#include <net/udp_tunnel.h>
#define setup_udp_tunnel_sock(net, sk, config)	setup_udp_tunnel_sock(net, (sk)->sk_socket, config)
#endif

#ifdef MU_LACKS_TUNNEL_RELEASE_BY_SOCK
#include <net/udp_tunnel.h>
#define udp_tunnel_sock_release(sk)		udp_tunnel_sock_release((sk)->sk_socket)
#endif

/* The RDMA core. */

#ifdef MU_LACKS_ATOMIC_WRITE
#define IB_DEVICE_ATOMIC_WRITE		BIT_ULL(40)
#define IB_OPCODE_RC_ATOMIC_WRITE	0x1d
#define IB_UVERBS_WC_ATOMIC_WRITE	9
#endif

/* Such a core refuses these access flags, so the capability is not advertised. */
#ifdef MU_LACKS_FLUSH
#define IB_DEVICE_FLUSH_GLOBAL		0
#define IB_ACCESS_FLUSH_GLOBAL		BIT(8)
#define IB_ACCESS_FLUSH_PERSISTENT	BIT(9)
#define IB_OPCODE_RC_FLUSH		0x1c
#define IB_WC_FLUSH			8
#endif

#ifdef MU_LACKS_DMABUF_MR_BUNDLE
#define mu_reg_dmabuf_args	ib_udata
#else
#define mu_reg_dmabuf_args	uverbs_attr_bundle
#endif

#ifdef MU_LACKS_UMEM_GET_VA
#define ib_umem_get_va		ib_umem_get
#endif

#ifdef MU_LACKS_ALLOC_DEVICE_WITH_NET
/* In exclusive netns mode, the device would start in init_net, where its creator cannot see it. */
static inline void *mu_device_move_to(struct ib_device *ibdev, struct net *net)
{
	if (ibdev && !rdma_dev_access_netns(ibdev, net))
		write_pnet(&ibdev->coredev.rdma_net, net);
	return ibdev;
}

#define ib_alloc_device_with_net(type, member, net) \
	((struct type *)mu_device_move_to(&ib_alloc_device(type, member)->member, net))
#endif

/* Without this call, a tunnel keeps the GID of an address that it has lost. */
#ifdef MU_LACKS_DEL_ALL_NETDEV_GIDS
#define MU_CAN_DELETE_GIDS	false
#define roce_del_all_netdev_gids(ibdev, port, ndev)	do {} while (0)
#else
#define MU_CAN_DELETE_GIDS	true
#endif

#ifdef MU_LACKS_FILL_RES_SRQ_ENTRY
#define MU_FILL_RES_SRQ_OP(op)
#else
#define MU_FILL_RES_SRQ_OP(op)		.fill_res_srq_entry = (op),
#endif

/* An RDMA core without report_port_event() raises no port events of its own. */
#ifdef MU_LACKS_REPORT_PORT_EVENT
#define MU_REPORT_PORT_EVENT_OP(op)
#else
#define MU_REPORT_PORT_EVENT_OP(op)	.report_port_event = (op),
#endif

#ifdef MU_LACKS_CREATE_CQ_BUNDLE
#define mu_create_cq_args	ib_udata
#define mu_create_cq_udata(args) (args)
#else
#define mu_create_cq_args	uverbs_attr_bundle

static inline struct ib_udata *mu_create_cq_udata(struct uverbs_attr_bundle *args)
{
	return args ? &args->driver_udata : NULL;
}
#endif

#ifdef MU_LACKS_RESIZE_USER_CQ
#define resize_user_cq		resize_cq
#endif

#ifdef MU_LACKS_UNSIGNED_RESIZE
#define mu_cq_entries_t		int
#else
#define mu_cq_entries_t		unsigned int
#endif

/* The last parameters of reg_user_mr(). With no alloc_dmah(), the handle is always NULL. */
#ifdef MU_LACKS_REG_USER_MR_DMAH
#define MU_DMAH_AND(last)	last
#else
#define MU_DMAH_AND(last)	struct ib_dmah *dmah, last
#endif

#endif /* MU_COMPAT_H */
