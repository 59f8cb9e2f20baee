// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starting and stopping the extended wire, for the module, a device and a connection. */
#include <linux/module.h>

#include "wire/ext/conn.h"
#include "wire/ext/ext.h"

ushort mu_extended_port __ro_after_init = MU_EXTENDED_PORT;
module_param_named(extended_port, mu_extended_port, ushort, 0444);
MODULE_PARM_DESC(extended_port, "UDP port of the extended wire, the same on all hosts; 0 for none (default 855)");

static void mu_sack_on_ack(struct mu_qp *qp, u32 psns, ktime_t now)
{
	if (qp->conn->ext->active)
		mu_rtxq_advance(&qp->conn->ext->rtxq, qp->conn->requester.psn_una);
	else
		mu_gbn_recovery.on_ack(qp, psns, now);
}

static void mu_sack_on_rewind(struct mu_qp *qp, unsigned int stat)
{
	mu_ooo_purge(qp, &qp->conn->ext->ooo);
	if (qp->conn->ext->active)
		mu_rtxq_reset(&qp->conn->ext->rtxq, qp->conn->requester.psn_una);
	else
		mu_gbn_recovery.on_rewind(qp, stat);
}

static void mu_sack_on_pause(struct mu_qp *qp, ktime_t until)
{
	if (!qp->conn->ext->active) {
		mu_gbn_recovery.on_pause(qp, until);
		return;
	}
	mu_rtxq_pause(&qp->conn->ext->rtxq, until);
	mu_sack_update(qp, &(struct mu_ack_info){ .now = ktime_get() });
}

static bool mu_sack_was_queued(struct mu_qp *qp, ktime_t since, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	unsigned int i;

	if (!ext->active)
		return mu_gbn_recovery.was_queued(qp, since, now);
	for_each_set_bit(i, &ext->usable, MU_MAX_PATHS)
		if (mu_stream_was_queued(&ext->rtxq.subflows[i].stream, since, now))
			return true;
	return false;
}

static u32 mu_sack_query(const struct mu_conn *conn, u32 *cwnd)
{
	const struct mu_ext_conn *ext = conn->ext;
	unsigned int i, sum = 0;

	if (!ext->active)
		return 0;
	for_each_set_bit(i, &ext->usable, MU_MAX_PATHS)
		sum += ext->rtxq.subflows[i].stream.view.cwnd / ext->rtxq.subflows[i].mss;
	*cwnd = max(sum, 1U);
	return hweight_long(ext->usable);
}

static void mu_sack_release(struct mu_conn *conn)
{
	mu_ooo_purge(conn->qp, &conn->ext->ooo);
	mu_remainders_free(&conn->ext->remainders[0]);
	mu_remainders_free(&conn->ext->remainders[1]);
	mu_rtxq_cleanup(&conn->ext->rtxq);
	mu_peer_put(conn->ext->peer);
	kfree(conn->ext);
}

/* While no path is up, SACK recovery hands the requester over to go-back-N. */
static const struct mu_recovery_ops mu_sack_recovery = {
	.run = mu_sack_run,
	.receive = mu_sack_receive,
	.on_ack = mu_sack_on_ack,
	.on_rewind = mu_sack_on_rewind,
	.on_pause = mu_sack_on_pause,
	.was_queued = mu_sack_was_queued,
	.query = mu_sack_query,
	.release = mu_sack_release,
};

/* Gives a new @conn SACK recovery and starts path probes to @av, or else leaves it on RoCEv2. */
int mu_ext_attach(struct mu_conn *conn, const struct mu_av *av)
{
	struct mu_ext_conn *ext;

	if (!mu_extended_port || !mu_qp_is_reliable(conn->qp))
		return 0;

	ext = kzalloc(sizeof(*ext), GFP_KERNEL_ACCOUNT);
	if (!ext)
		return -ENOMEM;
	ext->peer = mu_peer_get(conn->qp, av);
	if (!ext->peer) {
		kfree(ext);
		return 0;
	}
	ext->sport = MU_FIRST_SPORT + (u32)atomic_fetch_inc(&ext->peer->flows) % MU_SPORTS;
	ext->detour_until = jiffies;
	ext->stale = true;
	mu_ooo_init(&ext->ooo);
	conn->ext = ext;
	conn->recovery = &mu_sack_recovery;
	return mu_rtxq_init(&ext->rtxq, ext->peer, conn->qp->ibqp.qp_num);
}

/* The caller must call mu_ext_dev_cleanup() even if this function fails. */
int mu_ext_dev_init(struct mu_dev *dev)
{
	return mu_rails_create(dev) ?: mu_peers_create(dev);
}

void mu_ext_dev_cleanup(struct mu_dev *dev)
{
	mu_peers_destroy(dev);
	mu_rails_destroy(dev);
}

int __init mu_ext_init(void)
{
	if (mu_extended_port == ROCE_V2_UDP_DPORT) {
		pr_err(KBUILD_MODNAME ": extended_port cannot be RoCEv2's own\n");
		return -EINVAL;
	}
	mu_filter_set_port(mu_extended_port);
	return mu_gso_init();
}

void mu_ext_exit(void)
{
	mu_gso_exit();
}
