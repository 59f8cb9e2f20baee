// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Says why a call of the control path has failed. The kernel returns only an errno, and the RDMA
 * core refuses many calls before the driver sees them, so the cause is worked out here.
 */
#include <execinfo.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "refuse.h"
#include "refuse_post.h"
#include "say.h"

/* A library's call is within this many frames, even if it has come through librdmacm. */
#define MU_CALLER_FRAMES 12

#define MU_FAILS(context, call, format, ...) \
	mu_say_refusal(context, 0, "%s fails: " format, call, ##__VA_ARGS__)

/* Whether the refusal is to go unexplained. Finding the caller is slow, so it is asked last. */
static bool mu_is_probe(struct ibv_context *context)
{
	void *frames[MU_CALLER_FRAMES];
	int count;

	if (!to_mu_context(context)->explains)
		return true;
	count = backtrace(frames, MU_CALLER_FRAMES);
	while (count && !mu_is_probing_library(frames[count - 1]))
		count--;
	return count;
}

static struct ibv_device_attr mu_limits(struct ibv_context *context)
{
	struct ibv_device_attr limits = {};

	ibv_query_device(context, &limits);
	return limits;
}

/* @invalid says what EINVAL means for @call, or is NULL. */
void mu_refuse_call(struct ibv_context *context, const char *call, int err, const char *invalid)
{
	if (err == EPERM)
		mu_refuse_inherited(context);
	else if (err == EIO)
		MU_FAILS(context, call, "the device has been removed; close it, and open another");
	else if (err == ENOMEM || err == EAGAIN)
		MU_FAILS(context, call, "memory is short, or a limit of the device or of the cgroup is reached; \"rdma resource\" counts the objects");
	else if (err == EINVAL && invalid)
		MU_FAILS(context, call, "it needs %s", invalid);
	else if (err != EOPNOTSUPP)
		MU_FAILS(context, call, "%s", strerror(err));
	else if (!mu_is_probe(context))
		MU_FAILS(context, call, "a type, flag or attribute is not supported; clear the structure before filling it in, and see Limits in the manual");
}

/* @users names what can keep the object busy. */
void mu_refuse_destroy(struct ibv_context *context, const char *call, int err, const char *users)
{
	if (err == EBUSY)
		MU_FAILS(context, call, "it is in use; first get rid of %s", users);
	else
		mu_refuse_call(context, call, err, NULL);
}

static bool mu_is_mapped(void *addr, size_t length)
{
	size_t offset = (uintptr_t)addr & (getpagesize() - 1);
	int saved = errno, failed = msync((char *)addr - offset, length + offset, MS_ASYNC);

	errno = saved;
	return !failed;
}

void mu_refuse_mr(struct ibv_context *context, void *addr, size_t length, int access, int err)
{
	static const char call[] = "registering memory";
	struct rlimit memlock = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_MEMLOCK, &memlock);
	if (err == EINVAL && access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		MU_FAILS(context, call, "remote write or atomic access needs IBV_ACCESS_LOCAL_WRITE too; add it");
	else if (err == EFAULT && access & IBV_ACCESS_ON_DEMAND)
		MU_FAILS(context, call, "the %zu bytes at %p pass the end of the address space; an implicit MR has the address 0 and the length SIZE_MAX",
			 length, addr);
	else if (err == ENOMEM && memlock.rlim_cur != RLIM_INFINITY && !(access & IBV_ACCESS_ON_DEMAND))
		MU_FAILS(context, call, "%zu more bytes exceed the memlock limit of %llu KiB, or memory is short; raise \"ulimit -l\", or use IBV_ACCESS_ON_DEMAND",
			 length, (unsigned long long)memlock.rlim_cur >> 10);
	else if (mu_is_probe(context))
		return;
	else if (err == EFAULT && !mu_is_mapped(addr, length))
		MU_FAILS(context, call, "the %zu bytes at %p are not all mapped; check the address and the length",
			 length, addr);
	else if (err == EFAULT)
		MU_FAILS(context, call, "the %zu bytes at %p are read-only, or cannot be pinned, like a device's or a shared file's; ask for no write access, or copy them to the heap",
			 length, addr);
	else
		mu_refuse_call(context, call, err, "known access flags, a length from 1 to max_mr_size, and an iova with the address's offset in its page");
}

void mu_refuse_dmabuf(struct ibv_context *context, int err)
{
	static const char call[] = "ibv_reg_dmabuf_mr()";

	if (mu_is_probe(context))
		return;
	if (err == EOPNOTSUPP)
		MU_FAILS(context, call, "it needs \"muctl set %s dmabuf on\", and memory that the CPU can map, such as a udmabuf's or a heap's",
			 context->device->name);
	else if (err == EACCES)
		MU_FAILS(context, call, "the dma-buf is not open for this access; create it with O_RDWR");
	else
		mu_refuse_call(context, call, err, "the descriptor of a dma-buf, a range inside it, and an iova with the offset's place in its page");
}

void mu_refuse_advice(struct ibv_context *context, int err)
{
	static const char call[] = "ibv_advise_mr()";

	if (err == EFAULT)
		MU_FAILS(context, call, "a range is outside its MR, unmapped or protected; check the addresses");
	else if (err == EPERM)
		MU_FAILS(context, call, "an MR is in another PD, or lacks IBV_ACCESS_LOCAL_WRITE for a prefetch that writes");
	else
		mu_refuse_call(context, call, err == ENOENT ? EINVAL : err,
			       "the lkeys of MRs that have IBV_ACCESS_ON_DEMAND, and known flags");
}

void mu_refuse_cq(struct ibv_context *context, const char *call, int cqe, int err)
{
	int max_cqe = mu_limits(context).max_cqe;

	if (err != EINVAL || (cqe >= 1 && cqe <= max_cqe))
		mu_refuse_call(context, call, err, "a comp_vector below num_comp_vectors, a channel and parent domain of this context, and room for the CQEs that are not yet polled");
	else if (!mu_is_probe(context))
		MU_FAILS(context, call, "cqe is %d; ask for 1 to %d", cqe, max_cqe);
}

/* Returns whether @asked exceeds @limit, which has then been explained. */
static bool mu_exceeds(struct ibv_context *context, const char *call, const char *field,
		       uint32_t asked, int limit)
{
	if (asked > (uint32_t)limit && !mu_is_probe(context))
		MU_FAILS(context, call, "%s is %u; ask for at most %d", field, asked, limit);
	return asked > (uint32_t)limit;
}

void mu_refuse_srq(struct ibv_context *context, const struct ibv_srq_attr *attr, int err)
{
	static const char call[] = "ibv_create_srq()";
	struct ibv_device_attr limits = mu_limits(context);

	if (err != EINVAL ||
	    !(mu_exceeds(context, call, "max_wr", attr->max_wr, limits.max_srq_wr) ||
	      mu_exceeds(context, call, "max_sge", attr->max_sge, limits.max_srq_sge)))
		mu_refuse_call(context, call, err, "a max_wr of at least 1, and a PD; on XRC also a domain and a CQ, all of one context");
}

static bool mu_cap_exceeds(struct ibv_context *context, const char *call,
			   const struct ibv_qp_cap *cap)
{
	struct ibv_device_attr limits = mu_limits(context);

	return mu_exceeds(context, call, "max_send_wr", cap->max_send_wr, limits.max_qp_wr) ||
	       mu_exceeds(context, call, "max_recv_wr", cap->max_recv_wr, limits.max_qp_wr) ||
	       mu_exceeds(context, call, "max_send_sge", cap->max_send_sge, limits.max_sge) ||
	       mu_exceeds(context, call, "max_recv_sge", cap->max_recv_sge, limits.max_sge) ||
	       mu_exceeds(context, call, "max_inline_data", cap->max_inline_data, MU_MAX_INLINE);
}

void mu_refuse_qp(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr, int err)
{
	static const char call[] = "ibv_create_qp()";
	enum ibv_qp_type type = attr->qp_type;

	if (type == IBV_QPT_XRC_RECV) {
		mu_refuse_call(context, call, err, "IBV_QP_INIT_ATTR_XRCD, and a domain of this context");
	} else if (type != IBV_QPT_RC && type != IBV_QPT_UC && type != IBV_QPT_UD &&
		   type != IBV_QPT_XRC_SEND) {
		if (!mu_is_probe(context))
			MU_FAILS(context, call, "qp_type is %d; set it to IBV_QPT_RC, IBV_QPT_UC or IBV_QPT_UD, or to a type of XRC",
				 type);
	} else if (err != EINVAL || !mu_cap_exceeds(context, call, &attr->cap)) {
		mu_refuse_call(context, call, err, "a PD, a send_cq and a recv_cq, all of one context");
	}
}
