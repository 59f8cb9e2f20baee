// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Listening, connecting and authenticating: first within a host, then between hosts. */
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "listener.h"
#include "siphash.h"

/*
 * The members on a host meet at an abstract Unix socket, which is private to their network
 * namespace and vanishes with its process. The first member to bind it is the leader.
 */

bool mu_local_is_ours(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

/* Returns EAGAIN if the leader is not listening yet, or has stopped listening. */
static int mu_local_try(const struct mu_join_ctx *ctx, int socket, bool *leads)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1;

	size += snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			 "mudv/%u/%016" PRIx64 "%016" PRIx64, geteuid(),
			 mu_ctrl_hash(ctx, MU_HASH_SOCKET, 0),
			 mu_ctrl_hash(ctx, MU_HASH_SOCKET, 1));

	*leads = !bind(socket, (struct sockaddr *)&address, size);
	if (*leads)
		return listen(socket, SOMAXCONN) ? errno : 0;
	if (errno != EADDRINUSE)
		return errno;

	if (connect(socket, (struct sockaddr *)&address, size))
		return errno == ECONNREFUSED ? EAGAIN : errno;
	return mu_local_is_ours(socket) ? 0 : EACCES;
}

/* Sets *@fd to a listener if this member *@leads, or else to a connection to the leader. */
int mu_local_open(const struct mu_join_ctx *ctx, int *fd, bool *leads)
{
	int err;

	do {
		*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (*fd < 0)
			return errno;
		err = mu_local_try(ctx, *fd, leads);
		if (!err)
			break;
		close(*fd);
		if (err == EAGAIN)
			err = mu_ctrl_pause(ctx);
	} while (!err);
	return err;
}

/*
 * Leaders meet over TCP, at the address that they were all given. The leader on that host
 * is the root. A hash of the name and key picks the port. Both ends then prove by challenge
 * and response that they know the name and key, without sending either.
 */

/* The range lies below Linux's ephemeral ports. A group tries MU_CHOICES ports in it. */
#define MU_FIRST_PORT	28000
#define MU_PORTS	256
#define MU_CHOICES	4

/* One attempt has its own timeout, since another service may hold the port and stay silent. */
#define MU_CONNECT_NS	(4000 * MU_NS_PER_MS)

static union mu_address mu_remote_choice(const struct mu_join_ctx *ctx, unsigned int choice)
{
	union mu_address address = ctx->address;
	uint64_t hash = mu_ctrl_hash(ctx, MU_HASH_PORT, choice);

	/* sin6_port is at the same offset as sin_port. */
	address.v4.sin_port = htons(ctx->attr.port ?: MU_FIRST_PORT + hash % MU_PORTS);
	return address;
}

static int mu_remote_set(int socket, int level, int option, int value)
{
	return setsockopt(socket, level, option, &value, sizeof(value)) ? errno : 0;
}

/* Cycles through the ports until @attempt succeeds, or fails other than with EAGAIN. */
static int mu_remote_search(const struct mu_join_ctx *ctx, int *fd,
			    int (*attempt)(const struct mu_join_ctx *ctx, int socket,
					   const union mu_address *address))
{
	unsigned int choices = ctx->attr.port ? 1 : MU_CHOICES;

	for (unsigned int choice = 0;; choice = (choice + 1) % choices) {
		union mu_address address = mu_remote_choice(ctx, choice);
		int err, made;

		made = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (made < 0)
			return errno;
		/* Accepted sockets inherit these options from the listener. */
		err = mu_remote_set(made, SOL_SOCKET, SO_REUSEADDR, 1) ?:
		      mu_remote_set(made, IPPROTO_TCP, TCP_NODELAY, 1) ?:
		      attempt(ctx, made, &address);
		if (!err) {
			*fd = made;
			return 0;
		}

		close(made);
		if (err == EAGAIN)
			err = choice + 1 == choices ? mu_ctrl_pause(ctx) : 0;
		if (err)
			return err;
	}
}

static int mu_remote_try_listen(const struct mu_join_ctx *ctx __attribute__((unused)),
				int socket, const union mu_address *address)
{
	if (bind(socket, &address->any, sizeof(*address)) || listen(socket, SOMAXCONN))
		return errno == EADDRINUSE ? EAGAIN : errno;
	return 0;
}

int mu_remote_listen(const struct mu_join_ctx *ctx, int *socket)
{
	return mu_remote_search(ctx, socket, mu_remote_try_listen);
}

/* The input of both proofs. It includes the TCP endpoints, so a proof cannot be relayed. */
struct mu_transcript {
	uint64_t server_nonce;
	uint64_t client_nonce;
	struct { struct in6_addr address; uint64_t port; } ends[2];
};

static int mu_transcript_add_ends(struct mu_transcript *transcript, int socket, bool is_client)
{
	for (int own = 0; own < 2; own++) {
		union mu_address address = {};
		socklen_t size = sizeof(address);

		if (own ? getsockname(socket, &address.any, &size) :
			  getpeername(socket, &address.any, &size))
			return errno;
		transcript->ends[own == is_client].address = mu_gid_of(&address);
		transcript->ends[own == is_client].port = address.v4.sin_port;
	}
	return 0;
}

static uint64_t mu_transcript_mac(const struct mu_transcript *transcript,
				  const struct mu_join_ctx *ctx, enum mu_hash_domain domain)
{
	return mu_ctrl_hash(ctx, domain,
			    mu_siphash(ctx->attr.key, transcript, sizeof(*transcript)));
}

static int mu_remote_prove(const struct mu_join_ctx *ctx, int socket, uint64_t nonce,
			   uint64_t hash)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_PROOF);

	msg.proof.nonce = nonce;
	msg.proof.hash = hash;
	return mu_ctrl_send(ctx, socket, msg, -1);
}

/* The client's side. The server speaks first, so the client sends nothing to other services. */
static int mu_remote_try_connect(const struct mu_join_ctx *whole, int socket,
				 const union mu_address *address)
{
	struct mu_join_ctx ctx = *whole;
	uint64_t end = mu_now_ns() + MU_CONNECT_NS;
	struct mu_transcript transcript;
	struct mu_ctrl_msg msg;

	if (end < ctx.deadline)
		ctx.deadline = end;
	if (getrandom(&transcript.client_nonce, sizeof(transcript.client_nonce), 0) < 0)
		return errno;
	if (connect(socket, &address->any, sizeof(*address)) && errno != EINPROGRESS)
		return errno == ECONNREFUSED ? EAGAIN : errno;

	if (mu_ctrl_recv(&ctx, socket, MU_CTRL_PROOF, &msg, NULL) ||
	    mu_transcript_add_ends(&transcript, socket, true))
		return EAGAIN;
	transcript.server_nonce = msg.proof.nonce;
	if (mu_remote_prove(&ctx, socket, transcript.client_nonce,
			    mu_transcript_mac(&transcript, &ctx, MU_HASH_CLIENT)) ||
	    mu_ctrl_recv(&ctx, socket, MU_CTRL_PROOF, &msg, NULL) ||
	    msg.proof.hash != mu_transcript_mac(&transcript, &ctx, MU_HASH_SERVER))
		return EAGAIN;
	return 0;
}

int mu_remote_connect(const struct mu_join_ctx *ctx, int *socket)
{
	return mu_remote_search(ctx, socket, mu_remote_try_connect);
}

/* The server's first step. Call mu_remote_verify() once the socket is readable. */
int mu_remote_challenge(const struct mu_join_ctx *ctx, int socket, uint64_t *nonce)
{
	if (getrandom(nonce, sizeof(*nonce), 0) < 0)
		return errno;
	/* With SO_RCVLOWAT, an unauthenticated peer cannot stall us with half a message. */
	return mu_remote_set(socket, SOL_SOCKET, SO_RCVLOWAT, sizeof(struct mu_ctrl_msg)) ?:
	       mu_remote_prove(ctx, socket, *nonce, 0);
}

int mu_remote_verify(const struct mu_join_ctx *ctx, int socket, uint64_t nonce)
{
	struct mu_transcript transcript = { .server_nonce = nonce };
	struct mu_join_ctx no_wait = *ctx;
	struct mu_ctrl_msg msg;

	no_wait.deadline = 0;
	if (mu_ctrl_recv(&no_wait, socket, MU_CTRL_PROOF, &msg, NULL) ||
	    mu_transcript_add_ends(&transcript, socket, false))
		return EACCES;
	transcript.client_nonce = msg.proof.nonce;
	if (msg.proof.hash != mu_transcript_mac(&transcript, ctx, MU_HASH_CLIENT))
		return EACCES;

	return mu_remote_set(socket, SOL_SOCKET, SO_RCVLOWAT, 1) ?:
	       mu_remote_prove(&no_wait, socket, 0,
			       mu_transcript_mac(&transcript, ctx, MU_HASH_SERVER));
}
