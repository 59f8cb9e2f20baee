// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registers the provider with libibverbs, and opens and closes contexts. */
#include <stdio.h>
#include <unistd.h>

#include "lid.h"
#include "mailbox.h"
#include "method.h"
#include "monitor/hooks.h"
#include "refuse.h"

static int mu_query_device_ex(struct ibv_context *context,
			      const struct ibv_query_device_ex_input *input,
			      struct ibv_device_attr_ex *attr, size_t size)
{
	struct ib_uverbs_ex_query_device_resp resp;
	size_t resp_size = sizeof(resp);
	int err = ibv_cmd_query_device_any(context, input, attr, size, &resp, &resp_size);

	if (!err)
		snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
			 (uint16_t)(resp.base.fw_ver >> 32), (uint16_t)(resp.base.fw_ver >> 16),
			 (uint16_t)resp.base.fw_ver);
	return err;
}

/* The spare entries that a port reports beyond its last GID. */
#define MU_SPARE_GIDS 30

/* UCX makes four system calls for each entry at its start, so the table's empty end is left out. */
static int mu_gid_table_length(struct ibv_context *context, int length)
{
	/* Without its ioctl, libibverbs reads the table by way of ibv_query_port(). */
	static __thread bool reading;
	struct ibv_gid_entry *table = reading ? NULL : malloc(length * sizeof(*table));
	ssize_t count;
	int used;

	if (!table)
		return length;
	reading = true;
	count = ibv_query_gid_table(context, table, length, 0);
	reading = false;
	used = count > 0 ? (int)table[count - 1].gid_index + 1 : 0;
	free(table);
	return count < 0 || used + MU_SPARE_GIDS > length ? length : used + MU_SPARE_GIDS;
}

static int mu_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct { VERBS_CMD(query_port); } cmd;
	int err = ibv_cmd_query_port(context, port, attr, &cmd, sizeof(cmd));

	if (err) {
		mu_refuse_call(context, "ibv_query_port()", err, "the port number 1");
		return err;
	}
	attr->gid_tbl_len = mu_gid_table_length(context, attr->gid_tbl_len);
	if (to_mu_context(context)->infiniband)
		mu_lid_describe_port(context, attr);
	return 0;
}

#if MU_RDMA_CORE >= 62
/* The unit is 100 Mb/s, and the speed is that which ibv_query_port() gives: 4X EDR. */
static int mu_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
	struct ibv_port_attr attr;
	int err = port > UINT8_MAX ? EINVAL : mu_query_port(context, port, &attr);

	if (!err)
		*speed = attr.state == IBV_PORT_ACTIVE ? 1000 : 0;
	return err;
}
#endif

/* Reads the clock of CQE timestamps. As on adapters, the raw value is a count, here of ns. */
static int mu_query_rt_values(struct ibv_context *context __attribute__((unused)),
			      struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;
	if (values->comp_mask)
		values->raw_clock = (struct timespec){ .tv_nsec = (long)mu_now_ns() };
	return 0;
}

static void mu_free_context(struct ibv_context *ibv)
{
	struct mu_context *context = to_mu_context(ibv);

	mu_monitor_close(context);
	if (!mu_inherited(context->creator)) {
		mu_helpers_stop(context);
		mu_mailboxes_free(context);
		mu_mr_table_free(&context->mr_table);
		mu_unmap(&context->presence.epoch);
	}
	free(context->presence.pages);
	close(context->doorbell);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_ops mu_ops = {
	.advise_mr = ibv_cmd_advise_mr,
	.alloc_dm = mu_alloc_dm,
	.alloc_mw = mu_alloc_mw,
	.alloc_parent_domain = mu_alloc_parent_domain,
	.alloc_pd = mu_alloc_pd,
	.alloc_td = mu_alloc_td,
	.attach_mcast = mu_attach_mcast,
	.bind_mw = mu_bind_mw,
	.close_xrcd = mu_close_xrcd,
	.create_ah = mu_create_ah,
	.create_cq = mu_create_cq,
	.create_cq_ex = mu_create_cq_ex,
	.create_qp = mu_create_qp,
	.create_qp_ex = mu_create_qp_ex,
	.create_srq = mu_create_srq,
	.create_srq_ex = mu_create_srq_ex,
	.dealloc_mw = mu_dealloc_mw,
	.dealloc_pd = mu_dealloc_pd,
	.dealloc_td = mu_dealloc_td,
	.dereg_mr = mu_dereg_mr,
	.destroy_ah = mu_destroy_ah,
	.destroy_cq = mu_destroy_cq,
	.destroy_qp = mu_destroy_qp,
	.destroy_srq = mu_destroy_srq,
	.detach_mcast = mu_detach_mcast,
	.free_context = mu_free_context,
	.free_dm = mu_free_dm,
	.get_srq_num = mu_get_srq_num,
	.import_dm = mu_import_dm,
	.import_mr = mu_import_mr,
	.import_pd = mu_import_pd,
	.modify_cq = mu_modify_cq,
	.modify_qp = mu_modify_qp,
	.modify_srq = mu_modify_srq,
	.open_qp = mu_open_qp,
	.open_xrcd = mu_open_xrcd,
	.poll_cq = mu_poll_cq,
	.post_recv = mu_post_recv,
	.post_send = mu_post_send,
	.post_srq_recv = mu_post_srq_recv,
	.query_device_ex = mu_query_device_ex,
	.query_port = mu_query_port,
#if MU_RDMA_CORE >= 62
	.query_port_speed = mu_query_port_speed,
#endif
	.query_qp = mu_query_qp,
	.query_rt_values = mu_query_rt_values,
	.query_srq = mu_query_srq,
	.reg_dm_mr = mu_reg_dm_mr,
	.reg_dmabuf_mr = mu_reg_dmabuf_mr,
	.reg_mr = mu_reg_mr,
	.req_notify_cq = mu_req_notify_cq,
	.rereg_mr = mu_rereg_mr,
	.resize_cq = mu_resize_cq,
	.unimport_dm = mu_unimport_dm,
	.unimport_mr = mu_unimport_mr,
	.unimport_pd = mu_unimport_pd,
};

/* Returns 0 or an errno. */
static int mu_doorbell_open(struct mu_context *context)
{
	struct ib_uverbs_attr fd = mu_attr(MU_IB_ATTR_DOORBELL_OPEN_FD, NULL, 0);
	int err;

	err = mu_method(&context->verbs.context, MU_IB_OBJECT_DOORBELL,
			MU_IB_METHOD_DOORBELL_OPEN, &fd, 1);
	context->doorbell = (int)fd.data_s64;
	return err;
}

/* Has the kernel create the context. Returns 0 or an errno. */
static int mu_context_create(struct mu_context *context, const struct mu_settings *settings)
{
	/* The checker chooses when each request runs, and valgrind runs one thread at a time. */
	bool helpers = settings->helpers != MU_HELPERS_OFF && !settings->check &&
		       !mu_rings_by_pointer;
	struct { VERBS_CMD(get_context); struct mu_alloc_ucontext_cmd mu; } cmd = {
		.mu.features = MU_CONTEXT_FEATURE_EPOCH | (helpers ? MU_CONTEXT_FEATURE_HELPERS : 0) |
			       (settings->helpers == MU_HELPERS_ON ? MU_CONTEXT_FEATURE_SECCOMP : 0),
		.mu.faults = settings->faults,
	};
	struct { VERBS_RESP(get_context); struct mu_alloc_ucontext_resp mu; } resp = {};
	int err = ibv_cmd_get_context(&context->verbs, &cmd, sizeof(cmd), &resp, sizeof(resp));

	if (err || !(resp.mu.features & MU_CONTEXT_FEATURE_EPOCH))
		return err;
	return mu_map(&context->verbs.context, &resp.mu.epoch, &context->presence.epoch);
}

static struct verbs_context *mu_open_context(struct ibv_device *device, int cmd_fd, bool imported)
{
	struct mu_settings settings;
	struct mu_context *context;
	int err = mu_settings_read(&settings);

	if (err)
		return mu_fail(NULL, err);
	context = _verbs_init_and_alloc_context(device, cmd_fd, sizeof(*context),
						offsetof(struct mu_context, verbs), MU_DRIVER_ID);
	if (!context)
		return NULL;

	err = mu_process_init() ?: mu_mailboxes_init(context) ?:
	      (imported ? ibv_cmd_query_context(&context->verbs.context, NULL) :
			  mu_context_create(context, &settings)) ?:
	      mu_doorbell_open(context);
	if (err) {
		mu_unmap(&context->presence.epoch);
		mu_mailboxes_free(context);
		verbs_uninit_context(&context->verbs);
		return mu_fail(context, err);
	}

	context->creator = mu_this_process();
	context->mr_table.doorbell = context->doorbell;
	context->infiniband = settings.infiniband;
	context->mbox.mode = settings.mailbox;
	context->explains = mu_verbosity() == MU_SAY_ALL;
	verbs_set_ops(&context->verbs, &mu_ops);
#if MU_RDMA_CORE >= 65
	verbs_set_ops(&context->verbs, &mu_comp_cntr_ops);
#endif

	err = mu_monitor_open(context, &settings);
	if (err) {
		mu_free_context(&context->verbs.context);
		return mu_fail(NULL, err);
	}
	return &context->verbs;
}

static struct verbs_context *mu_alloc_context(struct ibv_device *device, int cmd_fd,
					      void *data __attribute__((unused)))
{
	return mu_open_context(device, cmd_fd, false);
}

static struct verbs_context *mu_import_context(struct ibv_device *device, int cmd_fd)
{
	return mu_open_context(device, cmd_fd, true);
}

static struct verbs_device *mu_alloc_device(void *sysfs __attribute__((unused)))
{
	return calloc(1, sizeof(struct verbs_device));
}

static void mu_free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_match mu_matches[] = {
	{ .kind = VERBS_MATCH_BY_DRIVER_ID, .driver_id = MU_DRIVER_ID },
	{}
};

static const struct verbs_driver mu_driver = {
	.name = "mu",
	.min_kernel_abi = MU_UVERBS_ABI_VERSION,
	.max_kernel_abi = MU_UVERBS_ABI_VERSION,
	.matches = mu_matches,
	.alloc_context = mu_alloc_context,
	.import_context = mu_import_context,
	.alloc_device = mu_alloc_device,
	.free_device = mu_free_device,
};

static __attribute__((constructor)) void mu_register(void)
{
	if (mu_release_fits())
		verbs_register_driver(&mu_driver);
}
