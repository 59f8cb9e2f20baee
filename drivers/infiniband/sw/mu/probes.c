// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Feature probes, which use each interface that some kernel from 6.1 on lacks. This file is not
 * part of the module: Kbuild compiles it once, and defines the #line name of each part that fails.
 * Testing the kernel's version would not do, because distributions backport the RDMA core.
 */
#include <linux/crc32.h>
#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/timer.h>
#include <linux/vmalloc.h>
#include <net/udp_tunnel.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

#define MU_EXISTS(function)	sizeof(typeof(function) *)
#define MU_HAS_TYPE(expression, type) \
	BUILD_BUG_ON_ZERO(!__builtin_types_compatible_p(typeof(expression), type))

#define MU_LACKS_TYPE(expression, type) \
	BUILD_BUG_ON_ZERO(__builtin_types_compatible_p(typeof(expression), type))

static int __maybe_unused mu_probe(const struct ib_device_ops *ops, struct flowi4 *flow)
{
	int sum = 0;

#if !__has_include("linux/unaligned.h")
#line 1 "MU_LACKS_LINUX_UNALIGNED"
#error "A failed #include would end the compilation."
#endif
#line 1 "MU_LACKS_ATOMIC_WRITE"
	sum += sizeof(IB_DEVICE_ATOMIC_WRITE);
#line 1 "MU_LACKS_FLUSH"
	sum += sizeof(IB_DEVICE_FLUSH_GLOBAL);
#line 1 "MU_LACKS_DMA_BUF_UNLOCKED"
	sum += MU_EXISTS(dma_buf_vmap_unlocked);
#line 1 "MU_LACKS_GUP_WITHOUT_VMAS"
	sum += sizeof(get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL));
#line 1 "MU_LACKS_DMABUF_MR_BUNDLE"
	sum += MU_LACKS_TYPE(*ops->reg_user_mr_dmabuf,
			     struct ib_mr *(struct ib_pd *, u64, u64, u64, int, int,
					    struct ib_udata *));
#line 1 "MU_LACKS_TIMER_DELETE"
	sum += MU_EXISTS(timer_delete);
#line 1 "MU_LACKS_TIMER_DELETE_SYNC"
	sum += MU_EXISTS(timer_delete_sync);
#line 1 "MU_LACKS_VM_FLAGS_SET"
	sum += MU_EXISTS(vm_flags_set);
#line 1 "MU_LACKS_FILL_RES_SRQ_ENTRY"
	sum += sizeof(ops->fill_res_srq_entry);
#line 1 "MU_LACKS_ALLOC_NETDEV_DUMMY"
	sum += MU_EXISTS(alloc_netdev_dummy);
#line 1 "MU_LACKS_CREATE_CQ_BUNDLE"
	sum += MU_HAS_TYPE(*ops->create_cq, int (struct ib_cq *, const struct ib_cq_init_attr *,
						 struct uverbs_attr_bundle *));
#line 1 "MU_LACKS_HRTIMER_SETUP"
	sum += MU_EXISTS(hrtimer_setup);
#line 1 "MU_LACKS_CRC32_OPTIMIZATIONS"
	sum += MU_EXISTS(crc32_optimizations);
#line 1 "MU_LACKS_DEL_ALL_NETDEV_GIDS"
	sum += MU_EXISTS(roce_del_all_netdev_gids);
#line 1 "MU_LACKS_REPORT_PORT_EVENT"
	sum += sizeof(ops->report_port_event);
#line 1 "MU_LACKS_REG_USER_MR_DMAH"
	sum += sizeof(ops->reg_user_mr(NULL, 0, 0, 0, 0, NULL, NULL));
#line 1 "MU_LACKS_ALLOC_DEVICE_WITH_NET"
	sum += sizeof(_ib_alloc_device(0, NULL));
#line 1 "MU_LACKS_FLOWI4_DSCP"
	sum += sizeof(flow->flowi4_dscp);
#line 1 "MU_LACKS_RESIZE_USER_CQ"
	sum += sizeof(ops->resize_user_cq);
#line 1 "MU_LACKS_UNSIGNED_RESIZE"
	sum += MU_HAS_TYPE(*ops->resize_user_cq,
			   int (struct ib_cq *, unsigned int, struct ib_udata *));
#line 1 "MU_LACKS_UMEM_GET_VA"
	sum += MU_EXISTS(ib_umem_get_va);
#line 1 "MU_LACKS_TUNNEL_SETUP_BY_SOCK"
	sum += MU_HAS_TYPE(setup_udp_tunnel_sock,
			   void (struct net *, struct sock *, struct udp_tunnel_sock_cfg *));
#line 1 "MU_LACKS_TUNNEL_RELEASE_BY_SOCK"
	sum += MU_HAS_TYPE(udp_tunnel_sock_release, void (struct sock *));
#line 1 "MU_LACKS_EXEC_STATE"
	sum += sizeof(current->exec_state);
#line 1 "MU_LACKS_DEFERRED_VFREE"
	sum += sizeof_field(struct vm_struct, llnode);
#line 1 "probes.c"
	return sum;
}
