/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The control messages that members exchange over sockets while their group forms. All
 * socket I/O is non-blocking, and ends at the deadline of the join.
 */
#ifndef MUDV_CTRL_H
#define MUDV_CTRL_H

#include <poll.h>

#include "links.h"
#include "wait_params.h"

/* The arguments of one call of mudv_group_join(). */
struct mu_join_ctx {
	struct mudv_group_attr attr;
	struct mu_wait_params wait;
	uint64_t deadline;
	union mu_address address;	/* of the root's host, if @attr has an address */
};

/* Domain separation: a hash made for one use is worthless for another. */
enum mu_hash_domain {
	MU_HASH_SOCKET,
	MU_HASH_PORT,
	MU_HASH_CLIENT,
	MU_HASH_SERVER,
};

uint64_t mu_ctrl_hash(const struct mu_join_ctx *ctx, enum mu_hash_domain domain, uint64_t salt);

/* Both return 0 or an errno, which is ETIMEDOUT at the deadline. */
int mu_ctrl_poll(const struct mu_join_ctx *ctx, struct pollfd *fds, size_t count);
int mu_ctrl_pause(const struct mu_join_ctx *ctx);

/*
 * Messages are in host byte order, so the magic also rejects a peer of the other order.
 * Change the magic whenever the protocol or the layout of the segment changes.
 */
#define MU_CTRL_MAGIC 0x4d554701

enum mu_ctrl_kind {
	MU_CTRL_FAILURE,
	MU_CTRL_PROOF,
	MU_CTRL_MEMBER,
	MU_CTRL_ASSIGN,
	MU_CTRL_LINK_INFO,
	MU_CTRL_READY,
};

struct mu_ctrl_msg {
	uint32_t magic;
	uint32_t kind;
	union {
		/* The largest member comes first, so that an initialiser zeroes the whole union. */
		struct mu_link_info info;
		int32_t err;
		struct {
			uint64_t nonce;
			uint64_t hash;
		} proof;
		struct {
			uint32_t rank;
			uint32_t size;
		} member;
		/* A leader's index among the hosts, or a member's index on its host. */
		struct {
			uint32_t number;
			uint32_t count;
			uint32_t hosts;
		} assign;
	};
};

static inline struct mu_ctrl_msg mu_ctrl_msg(enum mu_ctrl_kind kind)
{
	return (struct mu_ctrl_msg){ .magic = MU_CTRL_MAGIC, .kind = kind };
}

/* Both return 0 or an errno, which is EPIPE if the peer has closed its socket. */
int mu_ctrl_send(const struct mu_join_ctx *ctx, int socket, struct mu_ctrl_msg msg, int fd);
int mu_ctrl_recv(const struct mu_join_ctx *ctx, int socket, enum mu_ctrl_kind kind,
		 struct mu_ctrl_msg *msg, int *fd);

void mu_ctrl_send_failure(int socket, int err);

#endif /* MUDV_CTRL_H */
