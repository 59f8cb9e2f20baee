/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The part of libibverbs' private provider interface that Soft-MU uses. The library
 * installs no header for it, so its layouts and prototypes are declared here for the
 * releases of rdma-core that provider.mk accepts. They depend on the release, MU_RDMA_CORE,
 * because some changed while the interface kept its number.
 */
#ifndef MU_LIBIBVERBS_H
#define MU_LIBIBVERBS_H

#include <stddef.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#if !defined(MU_RDMA_CORE) || !defined(MU_IBVERBS_PRIVATE)
#error "provider.mk must say which libibverbs this is for"
#endif

/* One way to recognise a device; a zeroed entry ends the table. */
struct verbs_match {
	void *unused;
	uint64_t driver_id;
	uint16_t pci_ids[2];
	uint8_t kind;
};

#define VERBS_MATCH_BY_DRIVER_ID 3

/* The library owns everything after the public part. */
struct verbs_device {
	struct ibv_device device;
	uint64_t library[6];
};

struct verbs_driver {
	const char *name;
	uint32_t min_kernel_abi;
	uint32_t max_kernel_abi;
	const struct verbs_match *matches;
	void *unused0[2];
	struct verbs_context *(*alloc_context)(struct ibv_device *device, int cmd_fd, void *data);
	struct verbs_context *(*import_context)(struct ibv_device *device, int cmd_fd);
	struct verbs_device *(*alloc_device)(void *sysfs);
	void (*free_device)(struct verbs_device *device);
};

struct verbs_mr {
	struct ibv_mr mr;
	int library[2];
};

union verbs_cq {
	struct ibv_cq cq;
	struct ibv_cq_ex cq_ex;
};

struct verbs_xrcd {
	struct ibv_xrcd xrcd;
	uint32_t library[2];
};

struct verbs_srq {
	struct ibv_srq srq;
	enum ibv_srq_type type;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *cq;
	uint32_t number;
};

struct verbs_dm {
	struct ibv_dm dm;
	uint32_t handle;
};

/* In verbs_qp.comp_mask: the QP has the ibv_wr_*() entry points. */
#define VERBS_QP_EX (1 << 1)

struct verbs_qp {
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex qp_ex;
	};
	uint32_t comp_mask;
	void *xrcd;
};

/* Adds one slot to the table, from @release on. */
#define SINCE(release)	(MU_RDMA_CORE >= (release))

/*
 * The table of entry points. A NULL one gives EOPNOTSUPP. Padding is named for its slot in
 * release 44.
 */
struct verbs_ops {
	int (*advise_mr)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
			 struct ibv_sge *list, uint32_t count);
	void *before1[SINCE(64)];
	struct ibv_dm *(*alloc_dm)(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
	void *before2[SINCE(59)];
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	void *slot3;
	struct ibv_pd *(*alloc_parent_domain)(struct ibv_context *context,
					      struct ibv_parent_domain_init_attr *attr);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	struct ibv_td *(*alloc_td)(struct ibv_context *context, struct ibv_td_init_attr *attr);
	void (*async_event)(struct ibv_context *context, struct ibv_async_event *event);
	void *slot8;
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	int (*close_xrcd)(struct ibv_xrcd *xrcd);
	void (*cq_event)(struct ibv_cq *cq);
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
#if SINCE(65)
	struct ibv_comp_cntr *(*create_comp_cntr)(struct ibv_context *context,
						  struct ibv_comp_cntr_init_attr *attr);
#endif
	void *slot14;
	struct ibv_cq *(*create_cq)(struct ibv_context *context, int cqe,
				    struct ibv_comp_channel *channel, int vector);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	void *slots17[2];
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
	void *slot21;
	struct ibv_srq *(*create_srq)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *context,
					 struct ibv_srq_init_attr_ex *attr);
	void *slots24[1 + SINCE(59)];
	int (*dealloc_mw)(struct ibv_mw *mw);
	int (*dealloc_pd)(struct ibv_pd *pd);
	int (*dealloc_td)(struct ibv_td *td);
	int (*dereg_mr)(struct verbs_mr *mr);
	int (*destroy_ah)(struct ibv_ah *ah);
#if SINCE(65)
	int (*destroy_comp_cntr)(struct ibv_comp_cntr *counter);
#endif
	void *slot30;
	int (*destroy_cq)(struct ibv_cq *cq);
	void *slots32[2];
	int (*destroy_qp)(struct ibv_qp *qp);
	void *slot35;
	int (*destroy_srq)(struct ibv_srq *srq);
	void *slot37;
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	void *before39[SINCE(62) + SINCE(64)];
	void (*free_context)(struct ibv_context *context);
	int (*free_dm)(struct ibv_dm *dm);
	int (*get_srq_num)(struct ibv_srq *srq, uint32_t *number);
	struct ibv_dm *(*import_dm)(struct ibv_context *context, uint32_t handle);
	struct ibv_mr *(*import_mr)(struct ibv_pd *pd, uint32_t handle);
	struct ibv_pd *(*import_pd)(struct ibv_context *context, uint32_t handle);
#if SINCE(65)
	int (*inc_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t amount);
	int (*inc_err_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t amount);
#endif
	int (*modify_cq)(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
	void *slot46;
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	void *slot48;
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	void *slot50;
	struct ibv_qp *(*open_qp)(struct ibv_context *context, struct ibv_qp_open_attr *attr);
	struct ibv_xrcd *(*open_xrcd)(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
	int (*poll_cq)(struct ibv_cq *cq, int entries, struct ibv_wc *wc);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
	void *slot56;
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);
#if SINCE(65)
	int (*qp_attach_comp_cntr)(struct ibv_qp *qp, struct ibv_comp_cntr *counter,
				   struct ibv_qp_attach_comp_cntr_attr *attr);
	int (*query_comp_cntr_caps)(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
				    size_t size);
#endif
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t size);
	void *slot59;
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
#if SINCE(62)
	int (*query_port_speed)(struct ibv_context *context, uint32_t port, uint64_t *speed);
#endif
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	void *slot62;
	int (*query_rt_values)(struct ibv_context *context, struct ibv_values_ex *values);
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
#if SINCE(65)
	int (*read_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t *value);
#endif
	void *slot65;
#if SINCE(65)
	int (*read_err_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t *value);
#endif
	struct ibv_mr *(*reg_dm_mr)(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				    size_t length, unsigned int access);
	struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access);
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				 int access);
	void *before69[SINCE(59)];
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	int (*rereg_mr)(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			size_t length, int access);
	int (*resize_cq)(struct ibv_cq *cq, int cqe);
#if SINCE(65)
	int (*set_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t value);
#endif
	void *slot72;
#if SINCE(65)
	int (*set_err_comp_cntr)(struct ibv_comp_cntr *counter, uint64_t value);
#endif
	void (*unimport_dm)(struct ibv_dm *dm);
	void (*unimport_mr)(struct ibv_mr *mr);
	void (*unimport_pd)(struct ibv_pd *pd);
};

_Static_assert(sizeof(struct verbs_ops) / sizeof(void *) ==
	       76 + 3 * SINCE(59) + 2 * SINCE(62) + 2 * SINCE(64) + 10 * SINCE(65),
	       "the table has as many slots as the library's");

#undef SINCE

/*
 * The library builds a command in our buffer: a header, the core's part, then the driver's
 * part. A response is the core's part, then the driver's part. Many of the core's
 * structures end in a flexible array and cannot be embedded, so these macros only reserve
 * their space.
 */
#define VERBS_ROOM(size)	uint32_t core[(size) / sizeof(uint32_t)] __attribute__((aligned(8)))
#define VERBS_CMD(name)		VERBS_ROOM(sizeof(struct ib_uverbs_cmd_hdr) +	\
					   sizeof(struct ib_uverbs_##name))
#define VERBS_EX_CMD(name)	VERBS_ROOM(sizeof(struct ib_uverbs_cmd_hdr) +	\
					   sizeof(struct ib_uverbs_ex_cmd_hdr) +	\
					   sizeof(struct ib_uverbs_ex_##name))
#define VERBS_EX_RESP(name)	VERBS_ROOM(sizeof(struct ib_uverbs_ex_##name##_resp))
#define VERBS_RESP(name)	VERBS_ROOM(sizeof(struct ib_uverbs_##name##_resp))

/* The function's name ends in the interface's number. */
#define VERBS_PASTE(name, number)	name##number
#define VERBS_NUMBERED(name, number)	VERBS_PASTE(name, number)
#define verbs_register_driver		VERBS_NUMBERED(verbs_register_driver_, MU_IBVERBS_PRIVATE)
void verbs_register_driver(const struct verbs_driver *driver);

/* Allocates @size zeroed bytes with a struct verbs_context at @offset. */
void *_verbs_init_and_alloc_context(struct ibv_device *device, int cmd_fd, size_t size,
				    size_t offset, uint32_t driver_id);
void verbs_uninit_context(struct verbs_context *context);
void verbs_set_ops(struct verbs_context *context, const struct verbs_ops *ops);

/* Each of these returns 0 or an errno. */
int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size, void *resp,
			     size_t *resp_size);
int ibv_cmd_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		       void *cmd, size_t cmd_size);
int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, void *cmd, size_t cmd_size,
		     void *resp, size_t resp_size);
int ibv_cmd_dealloc_pd(struct ibv_pd *pd);
int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access,
		   struct verbs_mr *mr, void *cmd, size_t cmd_size, void *resp, size_t resp_size);
int ibv_cmd_rereg_mr(struct verbs_mr *mr, uint32_t flags, void *addr, size_t length, uint64_t iova,
		     int access, struct ibv_pd *pd, void *cmd, size_t cmd_size, void *resp,
		     size_t resp_size);
int ibv_cmd_dereg_mr(struct verbs_mr *mr);
int ibv_cmd_query_mr(struct ibv_pd *pd, struct verbs_mr *mr, uint32_t handle);
int ibv_cmd_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *list, uint32_t count);
int ibv_cmd_alloc_dm(struct ibv_context *context, const struct ibv_alloc_dm_attr *attr,
		     struct verbs_dm *dm, void *driver_attrs);
int ibv_cmd_free_dm(struct verbs_dm *dm);
int ibv_cmd_reg_dm_mr(struct ibv_pd *pd, struct verbs_dm *dm, uint64_t offset, size_t length,
		      unsigned int access, struct verbs_mr *mr, void *driver_attrs);
int ibv_cmd_open_xrcd(struct ibv_context *context, struct verbs_xrcd *xrcd, int size,
		      struct ibv_xrcd_init_attr *attr, void *cmd, size_t cmd_size, void *resp,
		      size_t resp_size);
int ibv_cmd_close_xrcd(struct verbs_xrcd *xrcd);
int ibv_cmd_open_qp(struct ibv_context *context, struct verbs_qp *qp, int size,
		    struct ibv_qp_open_attr *attr, void *cmd, size_t cmd_size, void *resp,
		    size_t resp_size);
int ibv_cmd_query_context(struct ibv_context *context, void *driver_attrs);
int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw, void *cmd,
		     size_t cmd_size, void *resp, size_t resp_size);
int ibv_cmd_dealloc_mw(struct ibv_mw *mw);
int ibv_cmd_create_ah(struct ibv_pd *pd, struct ibv_ah *ah, struct ibv_ah_attr *attr, void *resp,
		      size_t resp_size);
int ibv_cmd_destroy_ah(struct ibv_ah *ah);
int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, void *cmd, size_t cmd_size, void *resp,
		      size_t resp_size);
int ibv_cmd_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr, void *cmd,
		      size_t cmd_size);
int ibv_cmd_destroy_cq(struct ibv_cq *cq);
int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size);
int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask, void *cmd,
		       size_t cmd_size);
int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, void *cmd, size_t cmd_size);
int ibv_cmd_destroy_srq(struct ibv_srq *srq);
int ibv_cmd_modify_qp_ex(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, void *cmd,
			 size_t cmd_size, void *resp, size_t resp_size);
int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, void *cmd, size_t cmd_size);
int ibv_cmd_destroy_qp(struct ibv_qp *qp);
int ibv_cmd_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int ibv_cmd_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/* These calls gained an argument that the provider does not use. Macros keep the older form. */
#if MU_RDMA_CORE < 54
int ibv_cmd_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
			  int access, struct verbs_mr *mr);
#else
int ibv_cmd_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
			  int access, struct verbs_mr *mr, void *driver_attrs);
#define ibv_cmd_reg_dmabuf_mr(...) ibv_cmd_reg_dmabuf_mr(__VA_ARGS__, NULL)
#endif

#if MU_RDMA_CORE < 57
int ibv_cmd_get_context(struct verbs_context *context, void *cmd, size_t cmd_size, void *resp,
			size_t resp_size);
#else
int ibv_cmd_get_context(struct verbs_context *context, void *cmd, size_t cmd_size, void *files,
			void *resp, size_t resp_size);
#define ibv_cmd_get_context(context, cmd, cmd_size, ...) \
	ibv_cmd_get_context(context, cmd, cmd_size, NULL, __VA_ARGS__)
#endif

#if MU_RDMA_CORE < 59
int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			 union verbs_cq *cq, void *cmd, size_t cmd_size, void *resp,
			 size_t resp_size, uint32_t flags);
#else
int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			 void *buffer, union verbs_cq *cq, void *cmd, size_t cmd_size, void *resp,
			 size_t resp_size, uint32_t flags);
#define ibv_cmd_create_cq_ex(context, attr, ...) \
	ibv_cmd_create_cq_ex(context, attr, NULL, __VA_ARGS__)
#endif

#if MU_RDMA_CORE < 64
int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size);
#else
int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size, void *driver_attrs);
#define ibv_cmd_create_qp_ex2(...) ibv_cmd_create_qp_ex2(__VA_ARGS__, NULL)
#endif

#endif /* MU_LIBIBVERBS_H */
