/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Calls the driver's own uverbs ioctl methods, for which libibverbs has no command. */
#ifndef MU_METHOD_H
#define MU_METHOD_H

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <infiniband/verbs.h>
#include <rdma/mu-abi.h>

#define MU_MAX_ATTRS 3

/* Returns 0 or an errno. */
static inline int mu_method(struct ibv_context *context, uint16_t object, uint16_t method,
			    struct ib_uverbs_attr *attrs, uint16_t count)
{
	size_t size = count * sizeof(*attrs);
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + MU_MAX_ATTRS * sizeof(*attrs)];
	} cmd = {
		.hdr.length = sizeof(cmd.hdr) + size,
		.hdr.object_id = object,
		.hdr.method_id = method,
		.hdr.num_attrs = count,
		.hdr.driver_id = MU_DRIVER_ID,
	};

	memcpy(cmd.room + sizeof(cmd.hdr), attrs, size);
	if (ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &cmd))
		return errno;
	memcpy(attrs, cmd.room + sizeof(cmd.hdr), size);
	return 0;
}

static inline struct ib_uverbs_attr mu_attr(uint16_t id, const void *data, uint16_t len)
{
	return (struct ib_uverbs_attr){
		.attr_id = id,
		.len = len,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = (uintptr_t)data,
	};
}

static inline struct ib_uverbs_attr mu_attr_handle(uint16_t id, uint32_t handle)
{
	struct ib_uverbs_attr attr = mu_attr(id, NULL, 0);

	attr.data = handle;
	return attr;
}

/* uverbs takes an input of up to 8 bytes by value, in the place of its pointer. */
static inline struct ib_uverbs_attr mu_attr_u32(uint16_t id, uint32_t value)
{
	struct ib_uverbs_attr attr = mu_attr(id, NULL, sizeof(value));

	memcpy(&attr.data, &value, sizeof(value));
	return attr;
}

#endif /* MU_METHOD_H */
