// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A leader's part in forming a group: collecting the ranks, then connecting the hosts. */
#include <unistd.h>

#include "rendezvous.h"

/* Past this limit the oldest is dropped, so that outsiders cannot use up our fds. */
#define MU_MAX_UNVERIFIED 128

/* Closes @socket on failure. */
static int mu_rv_add(struct mu_rendezvous *rv, int socket, enum mu_conn_state state, uint64_t nonce)
{
	struct pollfd *sockets = reallocarray(rv->sockets, rv->count + 1, sizeof(*sockets));
	struct mu_conn *conns = reallocarray(rv->conns, rv->count + 1, sizeof(*conns));

	rv->sockets = sockets ?: rv->sockets;
	rv->conns = conns ?: rv->conns;
	if (!sockets || !conns) {
		close(socket);
		return ENOMEM;
	}

	sockets[rv->count] = (struct pollfd){ .fd = socket, .events = POLLIN };
	conns[rv->count++] = (struct mu_conn){ state, nonce };
	return 0;
}

/* The entry stays in the arrays until mu_rv_sweep(). */
static void mu_rv_drop(struct mu_rendezvous *rv, size_t i)
{
	close(rv->sockets[i].fd);
	rv->sockets[i] = (struct pollfd){ .fd = -1 };
}

static void mu_rv_sweep(struct mu_rendezvous *rv)
{
	size_t kept = 0, unverified = 0;

	for (size_t i = rv->count; i--;)
		if (rv->sockets[i].fd >= 0 && rv->conns[i].state == MU_CONN_UNVERIFIED &&
		    ++unverified > MU_MAX_UNVERIFIED)
			mu_rv_drop(rv, i);

	for (size_t i = 0; i < rv->count; i++) {
		rv->sockets[kept] = rv->sockets[i];
		rv->conns[kept] = rv->conns[i];
		kept += rv->sockets[i].fd >= 0;
	}
	rv->count = kept;
}

int mu_rv_next(const struct mu_rendezvous *rv, enum mu_conn_state state, size_t *cursor)
{
	while (*cursor < rv->count) {
		size_t i = (*cursor)++;

		if (rv->conns[i].state == state && rv->sockets[i].fd >= 0)
			return rv->sockets[i].fd;
	}
	return -1;
}

static int mu_rv_accept(struct mu_rendezvous *rv, int listener, bool local)
{
	int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	uint64_t nonce = 0;

	/* Only a lack of resources here is fatal. Any other error concerns one client. */
	if (socket < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS ?
		       errno : 0;

	if (local ? mu_local_is_ours(socket) : !mu_remote_challenge(rv->ctx, socket, &nonce))
		return mu_rv_add(rv, socket, local ? MU_CONN_NEW_MEMBER : MU_CONN_UNVERIFIED,
				 nonce);
	close(socket);
	return 0;
}

static int mu_rv_add_rank(struct mu_rendezvous *rv, const struct mu_ctrl_msg *msg)
{
	if (msg->member.size != rv->ctx->attr.size || msg->member.rank >= msg->member.size)
		return EINVAL;
	if (rv->present[msg->member.rank])
		return EEXIST;

	rv->present[msg->member.rank] = true;
	rv->ranks++;
	return 0;
}

/* Counts a member on this host, and reports its rank to the root. */
static int mu_rv_report_member(struct mu_rendezvous *rv, struct mu_ctrl_msg msg)
{
	rv->members++;
	return rv->root_fd < 0 ? 0 : mu_ctrl_send(rv->ctx, rv->root_fd, msg, -1);
}

/* A member with a wrong rank or size is refused, and the rendezvous goes on without it. */
static int mu_rv_recv_member(struct mu_rendezvous *rv, size_t i)
{
	int socket = rv->sockets[i].fd, err;
	struct mu_ctrl_msg msg;

	err = mu_ctrl_recv(rv->ctx, socket, MU_CTRL_MEMBER, &msg, NULL) ?:
	      mu_rv_add_rank(rv, &msg);
	if (err) {
		mu_ctrl_send_failure(socket, err);
		mu_rv_drop(rv, i);
		return 0;
	}
	rv->conns[i].state = MU_CONN_MEMBER;
	return mu_rv_report_member(rv, msg);
}

static int mu_rv_recv_leader(struct mu_rendezvous *rv, size_t i)
{
	struct mu_ctrl_msg msg;
	int err = mu_ctrl_recv(rv->ctx, rv->sockets[i].fd, MU_CTRL_MEMBER, &msg, NULL);

	/* A leader that has sent no rank may just have timed out, and will connect again. */
	if (err && rv->conns[i].state == MU_CONN_VERIFIED) {
		mu_rv_drop(rv, i);
		return 0;
	}
	rv->hosts += rv->conns[i].state == MU_CONN_VERIFIED;
	rv->conns[i].state = MU_CONN_LEADER;
	return err ?: mu_rv_add_rank(rv, &msg);
}

static int mu_rv_recv_root(struct mu_rendezvous *rv)
{
	struct mu_ctrl_msg msg;
	int err = mu_ctrl_recv(rv->ctx, rv->root_fd, MU_CTRL_ASSIGN, &msg, NULL);

	if (err)
		return err;
	if (!msg.assign.number || msg.assign.number >= msg.assign.count ||
	    msg.assign.count > rv->ctx->attr.size)
		return EPROTO;

	rv->host = msg.assign.number;
	rv->hosts = msg.assign.count;
	return 0;
}

static int mu_rv_handle(struct mu_rendezvous *rv, size_t i)
{
	struct mu_conn *conn = &rv->conns[i];
	int socket = rv->sockets[i].fd;

	switch (conn->state) {
	case MU_CONN_LOCAL_LISTENER:
	case MU_CONN_REMOTE_LISTENER:
		return mu_rv_accept(rv, socket, conn->state == MU_CONN_LOCAL_LISTENER);
	case MU_CONN_NEW_MEMBER:
		return mu_rv_recv_member(rv, i);
	case MU_CONN_UNVERIFIED:
		if (mu_remote_verify(rv->ctx, socket, conn->nonce))
			mu_rv_drop(rv, i);
		else
			conn->state = MU_CONN_VERIFIED;
		return 0;
	case MU_CONN_VERIFIED:
	case MU_CONN_LEADER:
		return mu_rv_recv_leader(rv, i);
	case MU_CONN_ROOT:
		return mu_rv_recv_root(rv);
	default:
		/* A member sends nothing after its rank, so it has died or given up. */
		return ECONNRESET;
	}
}

static bool mu_rv_is_complete(const struct mu_rendezvous *rv)
{
	return rv->root_fd < 0 ? rv->ranks == rv->ctx->attr.size : rv->host;
}

static int mu_rv_begin(struct mu_rendezvous *rv)
{
	const struct mu_join_ctx *ctx = rv->ctx;
	struct mu_ctrl_msg own = mu_ctrl_msg(MU_CTRL_MEMBER);
	int err = 0, socket = -1;

	rv->present = calloc(ctx->attr.size, sizeof(*rv->present));
	if (!rv->present)
		return ENOMEM;

	if (ctx->attr.address && mu_address_is_ours(&ctx->address)) {
		err = mu_remote_listen(ctx, &socket) ?:
		      mu_rv_add(rv, socket, MU_CONN_REMOTE_LISTENER, 0);
	} else if (ctx->attr.address) {
		err = mu_remote_connect(ctx, &socket) ?: mu_rv_add(rv, socket, MU_CONN_ROOT, 0);
		rv->root_fd = socket;
	}

	own.member.rank = ctx->attr.rank;
	own.member.size = ctx->attr.size;
	return err ?: mu_rv_add_rank(rv, &own) ?: mu_rv_report_member(rv, own);
}

int mu_rv_collect(struct mu_rendezvous *rv, const struct mu_join_ctx *ctx, int listener)
{
	int err;

	*rv = (struct mu_rendezvous){ .ctx = ctx, .root_fd = -1, .hosts = 1 };
	err = mu_rv_add(rv, listener, MU_CONN_LOCAL_LISTENER, 0) ?: mu_rv_begin(rv);
	while (!err && !mu_rv_is_complete(rv)) {
		err = mu_ctrl_poll(ctx, rv->sockets, rv->count);
		for (size_t i = 0; i < rv->count && !err && !mu_rv_is_complete(rv); i++)
			if (rv->sockets[i].revents)
				err = mu_rv_handle(rv, i);
		mu_rv_sweep(rv);
	}

	/* Any other connection is an early arrival for the next group of this name. */
	for (size_t i = 0; i < rv->count; i++) {
		enum mu_conn_state state = rv->conns[i].state;

		if (state != MU_CONN_MEMBER && state != MU_CONN_LEADER && state != MU_CONN_ROOT)
			mu_rv_drop(rv, i);
	}
	mu_rv_sweep(rv);
	return err;
}

void mu_rv_end(struct mu_rendezvous *rv, int err)
{
	for (size_t i = 0; i < rv->count; i++) {
		if (err)
			mu_ctrl_send_failure(rv->sockets[i].fd, err);
		close(rv->sockets[i].fd);
	}
	free(rv->sockets);
	free(rv->conns);
	free(rv->present);
}

/*
 * Connecting the hosts. No leader posts a WRITE until all have reported MU_CTRL_READY,
 * because a request to a QP that is not in RTR yet would cost an ACK timeout.
 */

struct mu_host {
	int socket;
	struct mu_ctrl_msg info;
};

static int mu_rv_connect_leader(const struct mu_rendezvous *rv, struct mu_segment *segment,
				struct mu_links **links)
{
	const struct mu_join_ctx *ctx = rv->ctx;
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_LINK_INFO);
	union mu_address own;
	socklen_t size = sizeof(own);
	int err;

	/* The local address that reaches the root is the likeliest to reach the others. */
	if (getsockname(rv->root_fd, &own.any, &size))
		return errno;
	err = mu_links_open(links, segment, &own, rv->host, rv->hosts);
	if (err)
		return err;

	msg.info = (*links)->info;
	err = mu_ctrl_send(ctx, rv->root_fd, msg, -1);
	for (uint32_t edge = 0; edge < MU_EDGES && !err; edge++)
		if ((*links)->edges[edge].qp)
			err = mu_ctrl_recv(ctx, rv->root_fd, MU_CTRL_LINK_INFO, &msg, NULL) ?:
			      mu_link_connect(*links, edge, &msg.info);

	return err ?: mu_ctrl_send(ctx, rv->root_fd, mu_ctrl_msg(MU_CTRL_READY), -1) ?:
	       mu_ctrl_recv(ctx, rv->root_fd, MU_CTRL_READY, &msg, NULL);
}

/* The root is host 0. It connects last, so that the other hosts connect meanwhile. */
static int mu_rv_send_link_info(const struct mu_rendezvous *rv, struct mu_host *hosts,
				struct mu_links *links)
{
	struct mu_edge_end far;
	int err = 0;

	for (uint32_t host = rv->hosts; host--;) {
		for (uint32_t edge = 0; edge < MU_EDGES && !err; edge++) {
			if (!mu_tree_follow(host, rv->hosts, edge, &far))
				continue;
			err = host ? mu_ctrl_send(rv->ctx, hosts[host].socket,
						  hosts[far.node].info, -1) :
				     mu_link_connect(links, edge, &hosts[far.node].info.info);
		}
	}
	return err;
}

static int mu_rv_connect_root(const struct mu_rendezvous *rv, struct mu_host *hosts,
			      struct mu_segment *segment, struct mu_links **links)
{
	const struct mu_join_ctx *ctx = rv->ctx;
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_ASSIGN);
	size_t cursor = 0;
	int err;

	err = mu_links_open(links, segment, &ctx->address, 0, rv->hosts);
	if (err)
		return err;
	hosts[0].info = mu_ctrl_msg(MU_CTRL_LINK_INFO);
	hosts[0].info.info = (*links)->info;

	msg.assign.count = rv->hosts;
	for (uint32_t host = 1; host < rv->hosts && !err; host++) {
		hosts[host].socket = mu_rv_next(rv, MU_CONN_LEADER, &cursor);
		msg.assign.number = host;
		err = mu_ctrl_send(ctx, hosts[host].socket, msg, -1);
	}
	for (uint32_t host = 1; host < rv->hosts && !err; host++)
		err = mu_ctrl_recv(ctx, hosts[host].socket, MU_CTRL_LINK_INFO,
				   &hosts[host].info, NULL);

	err = err ?: mu_rv_send_link_info(rv, hosts, *links);
	for (uint32_t host = 1; host < rv->hosts && !err; host++)
		err = mu_ctrl_recv(ctx, hosts[host].socket, MU_CTRL_READY, &msg, NULL);
	for (uint32_t host = 1; host < rv->hosts && !err; host++)
		err = mu_ctrl_send(ctx, hosts[host].socket, mu_ctrl_msg(MU_CTRL_READY), -1);
	return err;
}

int mu_rv_connect(const struct mu_rendezvous *rv, struct mu_segment *segment,
		  struct mu_links **links)
{
	struct mu_host *hosts;
	int err;

	if (rv->root_fd >= 0)
		return mu_rv_connect_leader(rv, segment, links);

	hosts = calloc(rv->hosts, sizeof(*hosts));
	err = hosts ? mu_rv_connect_root(rv, hosts, segment, links) : ENOMEM;
	free(hosts);
	return err;
}
