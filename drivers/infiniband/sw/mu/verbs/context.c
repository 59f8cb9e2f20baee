// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device attributes, user contexts and PDs. */
#include "diag/fault_inject.h"
#include "engine/helpers.h"
#include "verbs/verbs.h"

/* A locally administered OUI, which no hardware vendor can have. */
#define MU_VENDOR_ID	(0x020000 | MU_DRIVER_ID)

/* A helper spins with preemption off, which a real-time kernel does not allow. */
#define MU_CONTEXT_FEATURES	(MU_CONTEXT_FEATURE_EPOCH | MU_CONTEXT_FEATURE_SECCOMP | \
				 (IS_ENABLED(CONFIG_PREEMPT_RT) ? 0 : MU_CONTEXT_FEATURE_HELPERS))

/* RC's kinds of request. Newer cores have names for the last two: FLUSH and atomic write. */
#define MU_ODP_RC	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV | \
			 IB_ODP_SUPPORT_WRITE | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | \
			 (IB_DEVICE_FLUSH_GLOBAL ? BIT(6) : 0) | BIT(7))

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
				    IB_DEVICE_ATOMIC_WRITE | IB_DEVICE_FLUSH_GLOBAL |
				    IB_DEVICE_SRQ_RESIZE | IB_DEVICE_XRC,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_ON_DEMAND_PAGING,
		.odp_caps = {
			.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
			.per_transport_caps = {
				.rc_odp_caps = MU_ODP_RC,
				.xrc_odp_caps = MU_ODP_RC & ~IB_ODP_SUPPORT_RECV,
				/* A UC message that meets a page fault at its target is lost. */
				.uc_odp_caps = IB_ODP_SUPPORT_SEND,
				.ud_odp_caps = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV |
					       IB_ODP_SUPPORT_SRQ_RECV,
			},
		},
		.max_dm_size = MU_DM_SIZE,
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

/* Creates what the features in @resp need. */
static int mu_ucontext_equip(struct mu_ucontext *context, struct mu_alloc_ucontext_resp *resp)
{
	struct ib_ucontext *ucontext = &context->ibucontext;

	if (resp->features & MU_CONTEXT_FEATURE_EPOCH) {
		context->epoch = mu_mapping_create(ucontext, sizeof(u64));
		if (!context->epoch)
			return -ENOMEM;
		resp->epoch = mu_mapping_info(context->epoch);
	}
	if (resp->features & MU_CONTEXT_FEATURE_HELPERS) {
		context->helpers = mu_helpers_create(to_mu_dev(ucontext->device), ucontext);
		if (!context->helpers)
			return -ENOMEM;
		context->helpers->filter_allows = resp->features & MU_CONTEXT_FEATURE_SECCOMP;
	}
	return 0;
}

int mu_alloc_ucontext(struct ib_ucontext *ucontext, struct ib_udata *udata)
{
	struct mu_ucontext *context = to_mu_ucontext(ucontext);
	struct mu_alloc_ucontext_resp resp = {};
	struct mu_alloc_ucontext_cmd cmd;
	int err;

	context->home = mu_gid_home(to_mu_dev(ucontext->device), current->nsproxy->net_ns);
	err = mu_udata_in(udata, &cmd, sizeof(cmd)) ?:
	      mu_fi_parse(&context->faults.attr, &cmd.faults);
	if (err)
		return err;

	resp.features = cmd.features & MU_CONTEXT_FEATURES;
	err = mu_ucontext_equip(context, &resp) ?:
	      mu_udata_out(udata, &resp,
			   context->epoch ? sizeof(resp) : offsetof(typeof(resp), epoch));
	if (err)
		mu_dealloc_ucontext(ucontext);
	return err;
}

/*
 * Called by ibv_import_device(). A mailbox relies on its process to know which MRs exist, and from
 * now on another process can deregister them. A helper would serve both, at the cost of one.
 */
int mu_query_ucontext(struct ib_ucontext *ucontext, struct uverbs_attr_bundle *attrs)
{
	WRITE_ONCE(to_mu_ucontext(ucontext)->imported, true);
	/* Set the flag before the search for QPs. Pairs with the barrier in mu_create_qp(). */
	smp_mb();
	mu_forbid_mailboxes(ucontext);
	mu_helpers_dismiss(to_mu_ucontext(ucontext)->helpers);
	return 0;
}

void mu_dealloc_ucontext(struct ib_ucontext *ucontext)
{
	mu_helpers_destroy(to_mu_ucontext(ucontext)->helpers);
	mu_mapping_destroy(to_mu_ucontext(ucontext)->epoch);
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
