// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device attributes, user contexts and PDs. */
#include "diag/fault_inject.h"
#include "verbs/verbs.h"

/* A locally administered OUI, which no hardware vendor can have. */
#define MU_VENDOR_ID	(0x020000 | MU_DRIVER_ID)

void mu_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%d.%d.%d", MU_VERSION_MAJOR, MU_VERSION_MINOR,
		 MU_VERSION_PATCH);
}

int mu_query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.fw_ver = (u64)MU_VERSION_MAJOR << 32 | MU_VERSION_MINOR << 16 | MU_VERSION_PATCH,
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = MU_VENDOR_ID,
		.vendor_part_id = MU_DRIVER_ID,
		.device_cap_flags = IB_DEVICE_BAD_QKEY_CNTR | IB_DEVICE_CURR_QP_STATE_MOD |
				    IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_ATOMIC_WRITE,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_mr_size = MU_MAX_MR_SIZE,
		.page_size_cap = GENMASK(PAGE_SHIFT, MU_PAGE_SHIFT),
		.max_fast_reg_page_list_len = MU_MAX_FRMR_PAGES,
		.max_pd = MU_MAX_PD,
		.max_mr = MU_MAX_MR,
		.max_mw = MU_MAX_MW,
		.max_ah = MU_MAX_AH,
		.max_cq = MU_MAX_CQ,
		.max_cqe = MU_MAX_CQE,
		.max_qp = MU_MAX_QP,
		.max_qp_wr = MU_MAX_WR,
		.max_send_sge = MU_MAX_SGE,
		.max_recv_sge = MU_MAX_SGE,
		.max_sge_rd = MU_MAX_SGE,
		.max_srq = MU_MAX_SRQ,
		.max_srq_wr = MU_MAX_WR,
		.max_srq_sge = MU_MAX_SGE,
		.max_mcast_grp = MU_MAX_MCAST_GROUPS,
		.max_mcast_qp_attach = MU_MAX_MCAST_QPS,
		.max_total_mcast_qp_attach = MU_MAX_MCAST_GROUPS * MU_MAX_MCAST_QPS,
		.max_qp_rd_atom = MU_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = MU_MAX_RD_ATOMIC,
		.max_res_rd_atom = MU_MAX_RD_ATOMIC * MU_MAX_QP,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_pkeys = 1,
		.local_ca_ack_delay = 12,	/* 17 ms */
		.timestamp_mask = U64_MAX,
		.hca_core_clock = NSEC_PER_MSEC,	/* in kHz: timestamps count ns */
		.cq_caps = { .max_cq_moderation_count = U16_MAX,
			     .max_cq_moderation_period = U16_MAX },
	};
	return mu_udata_none(udata);
}

int mu_alloc_ucontext(struct ib_ucontext *ucontext, struct ib_udata *udata)
{
	struct mu_alloc_ucontext_resp resp = {};
	struct mu_alloc_ucontext_cmd cmd;

	to_mu_ucontext(ucontext)->home = mu_gid_home(to_mu_dev(ucontext->device),
						     current->nsproxy->net_ns);
	return mu_udata_in(udata, &cmd, sizeof(cmd)) ?:
	       mu_fi_parse(&to_mu_ucontext(ucontext)->faults.attr, &cmd.faults) ?:
	       mu_udata_out(udata, &resp, sizeof(resp));
}

void mu_dealloc_ucontext(struct ib_ucontext *ucontext)
{
}

/* Having this hook lets the RDMA core remove the device without waiting for processes. */
void mu_disassociate_ucontext(struct ib_ucontext *ucontext)
{
}

/* A PD is only an identity, which MRs and QPs compare. */
int mu_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	container_of(pd, struct mu_pd, ibpd)->user = udata ? mu_current_user() : MU_KERNEL_USER;
	return mu_udata_none(udata) ?: mu_quota_take(pd->device, MU_OBJECT_PD);
}

int mu_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	mu_quota_return(pd->device, MU_OBJECT_PD);
	return 0;
}
