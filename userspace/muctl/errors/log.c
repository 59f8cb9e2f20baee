// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads a device's error log from the driver. */
#include <stdlib.h>

#include "base/util.h"
#include "errors/log.h"

static void collect(struct nlattr **attrs, struct nlmsghdr *header __attribute__((unused)),
		    void *arg)
{
	static const struct nla_policy policy[MU_ERROR_ATTR_MAX + 1] = {
		[MU_ERROR_ATTR_TIME] = { .type = NLA_U64 },
		[MU_ERROR_ATTR_TIMES] = { .type = NLA_U64 },
		[MU_ERROR_ATTR_QPN] = { .type = NLA_U32 },
		[MU_ERROR_ATTR_REASON] = { .type = NLA_STRING },
		[MU_ERROR_ATTR_STATUS] = { .type = NLA_U8 },
		[MU_ERROR_ATTR_TEXT] = { .type = NLA_STRING },
		[MU_ERROR_ATTR_WR_ID] = { .type = NLA_U64 },
	};
	struct nlattr *fields[MU_ERROR_ATTR_MAX + 1];
	struct errors *errors = arg;
	struct error *error;

	if (!attrs[MU_ATTR_ERROR])
		return;
	netlink_check(nla_parse_nested(fields, MU_ERROR_ATTR_MAX, attrs[MU_ATTR_ERROR], policy));

	error = APPEND(errors);
	error->time = nla_get_u64(fields[MU_ERROR_ATTR_TIME]);
	error->times = nla_get_u64(fields[MU_ERROR_ATTR_TIMES]);
	error->qpn = netlink_optional(fields[MU_ERROR_ATTR_QPN]);
	error->status = -1;
	if (fields[MU_ERROR_ATTR_STATUS])
		error->status = nla_get_u8(fields[MU_ERROR_ATTR_STATUS]);
	error->has_wr_id = fields[MU_ERROR_ATTR_WR_ID];
	if (error->has_wr_id)
		error->wr_id = nla_get_u64(fields[MU_ERROR_ATTR_WR_ID]);
	NETLINK_STRING(error->name, fields[MU_ERROR_ATTR_REASON]);
	error->reason = reason_find(error->name);
	NETLINK_STRING(error->text, fields[MU_ERROR_ATTR_TEXT]);
	owner_parse(&error->owner, attrs[MU_ATTR_OWNER]);
}

static int by_time(const void *a, const void *b)
{
	return ORDER(((const struct error *)a)->time, ((const struct error *)b)->time);
}

struct errors errors_read(const char *device)
{
	struct errors errors = {};

	request_dump(MU_CMD_ERROR_GET, device, collect, &errors);
	SORT(&errors, by_time);
	return errors;
}
