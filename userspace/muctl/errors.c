// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "errors", which prints a device's error log. */
#include <inttypes.h>
#include <time.h>
#include <infiniband/verbs.h>

#include "base/output.h"
#include "base/util.h"
#include "choice.h"
#include "command.h"
#include "owner.h"

#define NS_PER_SECOND	1000000000

struct error {
	uint64_t time, times;
	struct owner owner;
	int64_t qpn;		/* negative if the packet reached no QP */
	const char *status;	/* NULL if no CQE reported the error */
	char reason[64];
	char text[1024];
};

struct errors {
	struct error *items;
	size_t count;
};

#define STATUS(name)	[IBV_WC_##name] = #name

static const char *const statuses[] = {
	STATUS(SUCCESS), STATUS(LOC_LEN_ERR), STATUS(LOC_QP_OP_ERR), STATUS(LOC_PROT_ERR),
	STATUS(WR_FLUSH_ERR), STATUS(MW_BIND_ERR), STATUS(BAD_RESP_ERR), STATUS(LOC_ACCESS_ERR),
	STATUS(REM_INV_REQ_ERR), STATUS(REM_ACCESS_ERR), STATUS(REM_OP_ERR), STATUS(RETRY_EXC_ERR),
	STATUS(RNR_RETRY_EXC_ERR), STATUS(REM_ABORT_ERR), STATUS(FATAL_ERR),
	STATUS(RESP_TIMEOUT_ERR), STATUS(GENERAL_ERR),
};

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
	if (fields[MU_ERROR_ATTR_STATUS])
		error->status = NAME_IN(statuses, nla_get_u8(fields[MU_ERROR_ATTR_STATUS]));
	NETLINK_STRING(error->reason, fields[MU_ERROR_ATTR_REASON]);
	NETLINK_STRING(error->text, fields[MU_ERROR_ATTR_TEXT]);
	owner_parse(&error->owner, attrs[MU_ATTR_OWNER]);
}

static int by_time(const void *a, const void *b)
{
	return ORDER(((const struct error *)a)->time, ((const struct error *)b)->time);
}

static void put_error(const char *device, const struct error *error)
{
	record_begin();
	put_string("device", device);
	put_real("time", (double)error->time / NS_PER_SECOND, 6);
	owner_put(&error->owner);
	put_optional("qp", error->qpn);
	put_string("reason", *error->reason ? error->reason : NULL);
	put_string("status", error->status);
	put_number("times", error->times);
	put_string("text", error->text);
	record_end();
}

static void print_error(const struct error *error)
{
	time_t seconds = (time_t)(error->time / NS_PER_SECOND);
	char date[32], label[OWNER_LABEL_SIZE];

	strftime(date, sizeof(date), "%F %T", localtime(&seconds));
	printf("%s.%06" PRIu64 " ", date, error->time % NS_PER_SECOND / 1000);
	text_print(stdout, owner_label(&error->owner, label));
	if (error->qpn >= 0)
		printf(" qp %" PRId64, error->qpn);
	fputs(": ", stdout);
	text_print(stdout, error->text);
	printf(" (%s", error->reason);
	if (error->status)
		printf(", %s", error->status);
	if (error->times > 1)
		printf(", %" PRIu64 " times", error->times);
	puts(")");
}

static int list_errors(const struct call *call)
{
	const char *device = choose_device(call->args[0]);
	struct errors errors = {};

	request_dump(MU_CMD_ERROR_GET, device, collect, &errors);
	SORT(&errors, by_time);

	list_begin();
	for (size_t i = 0; i < errors.count; i++) {
		if (output_json)
			put_error(device, &errors.items[i]);
		else
			print_error(&errors.items[i]);
	}
	list_end();
	free(errors.items);
	return EXIT_SUCCESS;
}

const struct command errors_command = {
	.name = "errors",
	.arguments = "[DEV]",
	.summary = "say why recent requests failed and packets were dropped",
	.help = "The oldest comes first. Each line has the time, the process, the QP and a\n"
		"sentence; then the reason's name, the completion's status, and how often it\n"
		"happened. Only an administrator sees those of other users.\n",
	.max = 1,
	.run = list_errors,
};
