// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Raw injection: the set-up calls. The fast path is inline, in <infiniband/mudv.h>. */
#include "library.h"

_Static_assert(sizeof(struct mudv_desc) == MU_DIRECT_DESC_SIZE, "the provider fills all of it");

int mudv_init_injector(struct ibv_qp *qp, struct mudv_injector *injector, size_t size)
{
	const struct mu_direct *direct;
	struct mu_direct_queue queue;

	if (!qp || !injector || size < sizeof(*injector))
		return EINVAL;
	direct = mu_direct_find(qp->context);
	if (!direct)
		return EOPNOTSUPP;

	queue = direct->send_queue(qp);
	memset(injector, 0, size);
	*injector = (struct mudv_injector){
		.qp = qp,
		.prepare = direct->prepare,
		.begin = direct->begin,
		.end = direct->end,
		.slots = queue.slots,
		.wr_ids = queue.wr_ids,
		.tail = queue.tail,
		.mask = queue.depth - 1,
		.stride = queue.stride,
	};
	return 0;
}

int mudv_prepare_desc(const struct mudv_injector *injector, const struct ibv_send_wr *wr,
		      struct mudv_desc *desc)
{
	struct mudv_desc made = {};
	int err;

	if (!injector || !wr || !wr->sg_list || !desc)
		return EINVAL;

	err = injector->prepare(injector->qp, wr, (struct mu_desc *)&made);
	if (!err)
		*desc = made;
	return err;
}
