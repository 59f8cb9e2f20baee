// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Expands the list of reasons into muctl's table. */
#include <string.h>

#include "reasons.h"

#define STATUS_SENDER(send)		IBV_WC_##send
#define STATUS_BOTH(send, receive)	IBV_WC_##send
#define STATUS_DROPPED			IBV_WC_GENERAL_ERR
#define STATUS_NO_CQE			IBV_WC_GENERAL_ERR
#define REASON(number, id, name, status, ...)	[number] = { name, STATUS_##status },

static const struct {
	const char *name;
	enum ibv_wc_status send_status;
} reasons[MU_REASON_COUNT] = { MU_REASONS(REASON) };

enum mu_reason reason_find(const char *name)
{
	for (int reason = 0; reason < MU_REASON_COUNT; reason++)
		if (!strcmp(name, reasons[reason].name))
			return reason;
	return MU_REASON_NONE;
}

enum ibv_wc_status reason_send_status(enum mu_reason reason)
{
	return reasons[reason].send_status;
}
