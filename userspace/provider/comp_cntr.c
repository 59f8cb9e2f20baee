// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion counters. They are the driver's own counters, and so need no support in the core. */
#include <sys/param.h>

#include "counter.h"
#include "monitor/hooks.h"
#include "refuse.h"

#if MU_RDMA_CORE >= 65

/* The kernel's limit, which libmudv's counters share. */
#define MU_MAX_COUNTERS (128 << 10)

struct mu_comp_cntr {
	struct ibv_comp_cntr ibv;
	uint32_t creator;
	struct mu_mapped_counter mapped;
};

/* What each bit of an op_mask counts, in the order of the bits. */
static const enum mu_counted mu_counted_ops[] = {
	MU_COUNTED_SENDS, MU_COUNTED_RECEIVES, MU_COUNTED_GETS, MU_COUNTED_DEPARTURES,
	MU_COUNTED_PUTS, MU_COUNTED_ARRIVALS,
};

#define MU_COUNTED_OPS ((IBV_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE << 1) - 1U)

static struct mu_comp_cntr *to_mu_comp_cntr(struct ibv_comp_cntr *ibv)
{
	return container_of(ibv, struct mu_comp_cntr, ibv);
}

static int mu_query_comp_cntr_caps(struct ibv_context *context __attribute__((unused)),
				   struct ibv_comp_cntr_caps *caps, size_t size)
{
	struct ibv_comp_cntr_caps ours = { UINT64_MAX, MU_MAX_COUNTERS, MU_COUNTED_OPS };

	memset(caps, 0, size);
	memcpy(caps, &ours, MIN(size, sizeof(ours)));
	return 0;
}

static struct ibv_comp_cntr *mu_create_comp_cntr(struct ibv_context *context,
						 struct ibv_comp_cntr_init_attr *attr)
{
	struct mu_comp_cntr *counter = calloc(1, sizeof(*counter));
	int err = counter ? EINVAL : ENOMEM;

	if (counter && !attr->comp_mask && !attr->flags && attr->type <= IBV_COMP_CNTR_TYPE_BYTES)
		err = mu_counter_create(&counter->mapped, context,
					attr->type == IBV_COMP_CNTR_TYPE_WRS ? MU_COUNTER_REQUESTS : 0,
					PROT_READ | PROT_WRITE);
	if (err) {
		mu_refuse_call(context, "ibv_create_comp_cntr()", err,
			       "a known type, and a comp_mask and flags of 0");
		return mu_fail(counter, err);
	}

	counter->ibv = (struct ibv_comp_cntr){ context, counter->mapped.handle };
	counter->creator = mu_this_process();
	return &counter->ibv;
}

static int mu_destroy_comp_cntr(struct ibv_comp_cntr *ibv)
{
	struct mu_comp_cntr *counter = to_mu_comp_cntr(ibv);
	int err = mu_inherited(counter->creator) ? 0 : mu_counter_destroy(&counter->mapped);

	if (err) {
		mu_refuse_destroy(ibv->context, "ibv_destroy_comp_cntr()", err,
				  "the QPs that it is attached to");
		return errno = err;
	}
	munmap(counter->mapped.counts, counter->mapped.map_size);
	free(counter);
	return 0;
}

static int mu_qp_attach_comp_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *ibv,
				  struct ibv_qp_attach_comp_cntr_attr *attr)
{
	struct mu_comp_cntr *counter = to_mu_comp_cntr(ibv);
	uint32_t counted = 0;
	int err;

	for (size_t bit = 0; bit < sizeof(mu_counted_ops) / sizeof(*mu_counted_ops); bit++)
		counted |= (attr->op_mask >> bit & 1) << mu_counted_ops[bit];

	if (mu_inherited(counter->creator) || mu_inherited(to_mu_qp(qp)->creator))
		err = EPERM;
	else if (attr->comp_mask || attr->op_mask & ~MU_COUNTED_OPS)
		err = attr->comp_mask ? EINVAL : EOPNOTSUPP;
	else
		err = mu_counter_attach(&counter->mapped, qp, counted);

	if (!err && counted & 1U << MU_COUNTED_RECEIVES)
		mu_monitor_receives_counted(to_mu_qp(qp)->receives);
	if (err)
		mu_refuse_call(qp->context, "ibv_qp_attach_comp_cntr()", err == EBUSY ? EINVAL : err,
			       "a QP of the counter's context in RESET or INIT, and operations that have no counter yet");
	return err ? (errno = err) : 0;
}

static int mu_comp_cntr_read(struct ibv_comp_cntr *ibv, const __u64 *word, uint64_t *value)
{
	/* (S), pairs with (R). */
	*value = __atomic_load_n(word, __ATOMIC_ACQUIRE);
	if (unlikely(to_mu_context(ibv->context)->checks))
		mu_monitor_counter_read(ibv->context);
	return 0;
}

/* Defines the three verbs for one of a counter's two words. */
#define MU_COMP_CNTR_WORD(name, word)							\
	static int mu_read_##name(struct ibv_comp_cntr *ibv, uint64_t *value)		\
	{										\
		return mu_comp_cntr_read(ibv, &to_mu_comp_cntr(ibv)->mapped.counts->word, value); \
	}										\
	static int mu_set_##name(struct ibv_comp_cntr *ibv, uint64_t value)		\
	{										\
		__atomic_store_n(&to_mu_comp_cntr(ibv)->mapped.counts->word, value,	\
				 __ATOMIC_SEQ_CST);					\
		return 0;								\
	}										\
	static int mu_inc_##name(struct ibv_comp_cntr *ibv, uint64_t amount)		\
	{										\
		__atomic_fetch_add(&to_mu_comp_cntr(ibv)->mapped.counts->word, amount,	\
				   __ATOMIC_SEQ_CST);					\
		return 0;								\
	}

MU_COMP_CNTR_WORD(comp_cntr, bytes)
MU_COMP_CNTR_WORD(err_comp_cntr, failures)

const struct verbs_ops mu_comp_cntr_ops = {
	.create_comp_cntr = mu_create_comp_cntr,
	.destroy_comp_cntr = mu_destroy_comp_cntr,
	.inc_comp_cntr = mu_inc_comp_cntr,
	.inc_err_comp_cntr = mu_inc_err_comp_cntr,
	.qp_attach_comp_cntr = mu_qp_attach_comp_cntr,
	.query_comp_cntr_caps = mu_query_comp_cntr_caps,
	.read_comp_cntr = mu_read_comp_cntr,
	.read_err_comp_cntr = mu_read_err_comp_cntr,
	.set_comp_cntr = mu_set_comp_cntr,
	.set_err_comp_cntr = mu_set_err_comp_cntr,
};

#endif
