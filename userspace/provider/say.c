// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Decides which sentences are printed, and prints them. None of this changes errno. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#include "say.h"
#include "settings.h"

/* A program may retry a call in a loop, so a kind of refusal is explained only so often. */
#define MU_REPEATS	5
#define MU_FORMATS	128

static void mu_say(struct ibv_context *context, uint32_t qpn, const char *format, va_list args)
{
	char text[2 * MU_ERROR_TEXT_SIZE], subject[32] = "";

	if (qpn)
		snprintf(subject, sizeof(subject), "QP %u: ", qpn);
	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "%s: %s%s\n", context->device->name, subject, text);
}

/* Explains a failed request or connection. A terminal gets the first of these unasked. */
void mu_say_failure(struct ibv_context *context, uint32_t qpn, const char *format, ...)
{
	static bool said;
	int saved = errno;
	enum mu_verbosity verbosity = mu_verbosity();
	va_list args;

	va_start(args, format);
	if (verbosity == MU_SAY_ALL) {
		mu_say(context, qpn, format, args);
	} else if (verbosity == MU_SAY_FIRST && !__atomic_exchange_n(&said, true, __ATOMIC_RELAXED)) {
		mu_say(context, qpn, format, args);
		fprintf(stderr, "%s: MU_DEBUG=1 explains every failure, and MU_DEBUG=0 none.\n",
			context->device->name);
	}
	va_end(args);
	errno = saved;
}

/* Counts a use of @format, and returns whether it may still be printed. */
static bool mu_may_repeat(const char *format)
{
	static struct { const char *format; unsigned int uses; } seen[MU_FORMATS];

	for (size_t i = 0; i < MU_FORMATS; i++) {
		const char *found = NULL;

		if (__atomic_compare_exchange_n(&seen[i].format, &found, format, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED) || found == format)
			return __atomic_load_n(&seen[i].uses, __ATOMIC_RELAXED) < MU_REPEATS &&
			       __atomic_fetch_add(&seen[i].uses, 1, __ATOMIC_RELAXED) < MU_REPEATS;
	}
	return false;
}

/* Explains any other refused call, if the user has asked for that. */
void mu_say_refusal(struct ibv_context *context, uint32_t qpn, const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	if (to_mu_context(context)->explains && mu_may_repeat(format))
		mu_say(context, qpn, format, args);
	va_end(args);
	errno = saved;
}

const char *mu_opcode_name(uint32_t opcode)
{
	static const char *const names[] = {
		[MU_OP_WRITE] = "WRITE", [MU_OP_WRITE_IMM] = "WRITE_IMM", [MU_OP_SEND] = "SEND",
		[MU_OP_SEND_IMM] = "SEND_IMM", [MU_OP_READ] = "READ", [MU_OP_CMP_SWAP] = "CMP_SWAP",
		[MU_OP_FETCH_ADD] = "FETCH_ADD", [MU_OP_LOCAL_INV] = "LOCAL_INV",
		[MU_OP_BIND_MW] = "BIND_MW", [MU_OP_SEND_INV] = "SEND_INV",
		[MU_OP_FLUSH] = "FLUSH", [MU_OP_ATOMIC_WRITE] = "ATOMIC_WRITE",
	};

	if (opcode == MU_OP_RECV)
		return "RECV";
	return opcode < MU_ARRAY_SIZE(names) && names[opcode] ? names[opcode] : "unknown";
}

const char *mu_state_name(uint32_t state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < MU_ARRAY_SIZE(names) ? names[state] : "unknown";
}

/* Returns what to do about @reason, as text that can follow the kernel's message. */
const char *mu_cure(uint32_t reason)
{
	switch (reason) {
	case MU_REASON_NO_RECEIVE:
		return ". Have the peer post a receive before this is sent.";
	case MU_REASON_LKEY_UNKNOWN ... MU_REASON_LKEY_BOUNDS:
	case MU_REASON_RECV_LKEY_UNKNOWN ... MU_REASON_RECV_LKEY_BOUNDS:
		return ". Use the lkey of an MR of the QP's PD that covers the buffer, with local write access if data lands there.";
	case MU_REASON_RKEY_UNKNOWN ... MU_REASON_RKEY_BOUNDS:
		return ". Check the rkey and address that the peer sent, their byte order, and its MR's access flags.";
	case MU_REASON_PAGE_FAULT:
		return ". Look at the swap device, or at the file that the memory maps.";
	case MU_REASON_LKEY_UNMAPPED ... MU_REASON_RECV_UNMAPPED:
		return ". Keep the memory mapped, and writable if data lands there, until the request completes.";
	case MU_REASON_SRQN:
		return ". Give every request the remote_srqn that ibv_get_srq_num() gave the peer.";
	case MU_REASON_QP_RIGHTS:
		return ". Add the right to qp_access_flags when the peer moves to INIT.";
	case MU_REASON_RECV_TOO_SHORT:
		return ". Post larger receives.";
	case MU_REASON_NO_QP ... MU_REASON_PSN:
		return ". Check that each end has the other's QP number, address and PSN, and that both reach RTR before either sends.";
	case MU_REASON_NO_ROUTE:
	case MU_REASON_NO_ANSWER:
		return ". Run \"muctl errors\" on the peer, or \"muctl doctor ADDRESS\" here.";
	case MU_REASON_PATH_MTU:
	case MU_REASON_PORT_MTU:
		return ". Give both QPs one path_mtu, of at most the ports' active_mtu.";
	case MU_REASON_CQ_OVERRUN:
		return ". Make the CQ as deep as its queues together.";
	default:
		return "";
	}
}

/* Whether @pc is in a library that finds a device's limits by trying, and then keeps to them. */
bool mu_is_probing_library(const void *pc)
{
	Dl_info info;

	return dladdr(pc, &info) &&
	       (strstr(info.dli_fname, "/libfabric.so") || strstr(info.dli_fname, "/libuct"));
}
