/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ordinary verbs set-up that the examples share: a PD, and a QP connected to itself. */
#ifndef LOOPBACK_H
#define LOOPBACK_H

#include <stdio.h>
#include <stdlib.h>
#include <infiniband/mudv.h>

#define ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define DEPTH	64

static inline void check(int err, const char *what)
{
	if (err) {
		fprintf(stderr, "%s: %s\n", what, strerror(err));
		exit(1);
	}
}

static inline void *need(void *made, const char *what)
{
	check(made ? 0 : errno ?: EINVAL, what);
	return made;
}

/* Returns a protection domain on the first Soft-MU device. */
static inline struct ibv_pd *open_pd(void)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_context *context = NULL;

	for (int i = 0; list[i] && !context; i++) {
		context = ibv_open_device(list[i]);
		if (context && !mudv_is_supported(context)) {
			ibv_close_device(context);
			context = NULL;
		}
	}
	ibv_free_device_list(list);
	check(context ? 0 : ENODEV, "Soft-MU");
	return need(ibv_alloc_pd(context), "ibv_alloc_pd");
}

static inline struct ibv_qp *open_loopback(struct ibv_pd *pd)
{
	struct ibv_cq *cq = need(ibv_create_cq(pd->context, DEPTH, NULL, NULL, 0), "ibv_create_cq");
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = DEPTH, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = need(ibv_create_qp(pd, &init), "ibv_create_qp");
	/* In a pod, GID 0 is the host's. "muctl doctor" shows the index to use. */
	int index = (int)strtol(getenv("GID_INDEX") ?: "0", NULL, 10);
	struct ibv_qp_attr attr = {
		.qp_access_flags = ACCESS,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
		.timeout = 14,
		.retry_cnt = 7,
	};
	const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};

	attr.ah_attr.grh.sgid_index = index;
	check(ibv_query_gid(pd->context, 1, index, &attr.ah_attr.grh.dgid) ? errno : 0, "the GID");
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), "connecting");
	return qp;
}

#endif /* LOOPBACK_H */
