/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The control path: the operations that the RDMA core calls. */
#ifndef MU_VERBS_VERBS_H
#define MU_VERBS_VERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/mu-abi.h>
#include <rdma/mu-netlink.h>
#include <rdma/uverbs_ioctl.h>

#include "compat.h"
#include "core/mr.h"
#include "core/qp.h"

struct mu_ucontext {
	struct ib_ucontext ibucontext;
	struct mu_context_faults faults;
	u64 home;	/* the cookie of the network namespace in which it was opened */
	struct mu_mapping *epoch;	/* see MU_CONTEXT_FEATURE_EPOCH; fixed, and may be NULL */
	struct mu_helpers *helpers;	/* fixed, and may be NULL */
	bool imported;	/* another process may share the context */
};

static inline struct mu_ucontext *to_mu_ucontext(struct ib_ucontext *ucontext)
{
	return container_of(ucontext, struct mu_ucontext, ibucontext);
}

/* Return: the namespace to give mu_gid_serves(). @ucontext is NULL for a kernel consumer. */
static inline u64 mu_home(struct ib_ucontext *ucontext)
{
	return ucontext ? to_mu_ucontext(ucontext)->home : 0;
}

struct mu_mw {
	struct ib_mw ibmw;
	struct mu_mkey mkey;
};

struct mu_dm {
	struct ib_dm ibdm;
	struct mu_mapping *mapping;
};

static inline struct mu_dm *to_mu_dm(struct ib_dm *ibdm)
{
	return container_of(ibdm, struct mu_dm, ibdm);
}

/* udata.c */
struct ib_ucontext *mu_udata_context(struct ib_udata *udata);
int mu_udata_in(struct ib_udata *udata, void *cmd, size_t size);
int mu_udata_out(struct ib_udata *udata, const void *resp, size_t size);
int mu_udata_none(struct ib_udata *udata);

/* context.c */
int mu_query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *udata);
int mu_alloc_ucontext(struct ib_ucontext *ucontext, struct ib_udata *udata);
int mu_query_ucontext(struct ib_ucontext *ucontext, struct uverbs_attr_bundle *attrs);
void mu_dealloc_ucontext(struct ib_ucontext *ucontext);
void mu_disassociate_ucontext(struct ib_ucontext *ucontext);
int mu_alloc_pd(struct ib_pd *pd, struct ib_udata *udata);
int mu_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata);

/* port.c */
extern const struct attribute_group mu_attribute_group;
void mu_port_init(struct mu_dev *dev);
void mu_port_cleanup(struct mu_dev *dev);
void mu_report_port_event(struct ib_device *ibdev, struct net_device *ndev, unsigned long event);
void mu_port_update(struct mu_dev *dev);
void mu_port_flap(struct mu_dev *dev, u32 ms);
u32 mu_port_flap_left(const struct mu_dev *dev);
int mu_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		   size_t *out_size, u16 *pkey_index);
void mu_get_dev_fw_str(struct ib_device *ibdev, char *text);
int mu_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr);
int mu_get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *immutable);
int mu_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);
enum rdma_link_layer mu_get_link_layer(struct ib_device *ibdev, u32 port);

/* doorbell.c */
extern const struct uapi_definition mu_doorbell_defs[];

/* counter.c */
extern const struct uapi_definition mu_counter_defs[];
long mu_doorbell_wait(struct file *file, struct mu_counter_wait __user *arg);

/* mr.c */
struct ib_mr *mu_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			     MU_DMAH_AND(struct ib_udata *udata));
struct ib_mr *mu_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
			       int access, MU_DMAH_AND(struct mu_reg_dmabuf_args *args));
struct ib_mr *mu_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
			   struct uverbs_attr_bundle *attrs);
struct ib_mr *mu_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *mu_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
			       int access, struct ib_pd *pd, struct ib_udata *udata);
struct ib_mr *mu_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg);
int mu_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset);
int mu_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int mu_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int mu_dealloc_mw(struct ib_mw *ibmw);

/* prefetch.c */
int mu_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		 struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs);

/* dm.c */
extern const struct uapi_definition mu_dm_defs[];
struct ib_dm *mu_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *ucontext,
			  struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs);
int mu_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs);

/* xrcd.c */
int mu_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int mu_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
void mu_xrcd_forget_srq(struct mu_srq *srq);

/* ah.c */
extern const struct uapi_definition mu_path_defs[];
void mu_av_from_attr(struct mu_av *av, const struct rdma_ah_attr *attr);
void mu_av_to_attr(const struct mu_av *av, struct rdma_ah_attr *attr);
bool mu_av_is_placeholder(const struct mu_av *av);
int mu_av_check(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
		struct mu_reach *reach);
int mu_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int mu_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int mu_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cq.c */
int mu_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		 struct mu_create_cq_args *args);
int mu_resize_cq(struct ib_cq *ibcq, mu_cq_entries_t entries, struct ib_udata *udata);
int mu_modify_cq(struct ib_cq *ibcq, u16 count, u16 period);
int mu_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* qp.c */
int mu_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int mu_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void mu_fail_user_qps(struct mu_dev *dev);
void mu_forbid_mailboxes(struct ib_ucontext *ucontext);

/* modify.c */
int mu_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int mu_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		struct ib_qp_init_attr *init);

/* modify_check.c */
__printf(3, 4) int mu_modify_refuse(struct mu_qp *qp, int err, const char *fmt, ...);
int mu_modify_check_values(struct mu_qp *qp, const struct ib_qp_attr *attr, int mask);
int mu_modify_check_step(struct mu_qp *qp, enum ib_qp_state to, const struct ib_qp_attr *attr,
			 int mask);

/* srq.c */
int mu_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int mu_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		  struct ib_udata *udata);
int mu_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int mu_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

/* resource.c */
enum mu_qp_path mu_qp_path(const struct mu_qp *qp);
int mu_fill_res_qp(struct sk_buff *msg, struct ib_qp *ibqp);
int mu_fill_res_cq(struct sk_buff *msg, struct ib_cq *ibcq);
int mu_fill_res_srq(struct sk_buff *msg, struct ib_srq *ibsrq);
int mu_fill_stat_mr(struct sk_buff *msg, struct ib_mr *ibmr);
int mu_fill_res_mr(struct sk_buff *msg, struct ib_mr *ibmr);

#endif /* MU_VERBS_VERBS_H */
