# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_RDMA_MU) += rdma_mu.o

ccflags-y += -I$(src)

rdma_mu-y := main.o address.o device.o netdevs.o netns.o
rdma_mu-y += netlink/dumps.o netlink/family.o netlink/faults.o \
	     netlink/message.o netlink/settings.o
rdma_mu-y += verbs/ah.o verbs/context.o verbs/counter.o verbs/cq.o verbs/dm.o \
	     verbs/doorbell.o verbs/modify.o verbs/modify_check.o verbs/mr.o \
	     verbs/pma.o verbs/port.o verbs/prefetch.o verbs/qp.o \
	     verbs/resource.o verbs/srq.o verbs/udata.o verbs/xrcd.o
rdma_mu-y += kverbs/cm.o kverbs/poll.o kverbs/post.o
rdma_mu-y += wire/roce/cnp.o wire/roce/icrc.o wire/roce/rx.o wire/roce/source.o \
	     wire/roce/tx.o
rdma_mu-y += wire/rc/ack.o wire/rc/completer.o wire/rc/gbn.o \
	     wire/rc/ooo_queue.o wire/rc/read_resp.o wire/rc/replay.o \
	     wire/rc/requester.o wire/rc/responder.o
rdma_mu-y += wire/cc.o wire/conn.o wire/dest.o wire/filter.o wire/flow.o \
	     wire/frags.o wire/listen.o wire/macroflow.o wire/mcast.o \
	     wire/pacer.o wire/packet.o wire/place.o wire/route_cache.o wire/rx.o \
	     wire/tsq.o wire/uc.o wire/ud.o wire/vlan.o
rdma_mu-y += mailbox/alias.o mailbox/control.o mailbox/mmap.o mailbox/state.o
rdma_mu-y += engine/counter_batch.o engine/grh.o engine/helpers.o \
	     engine/inject.o engine/job.o engine/keys.o engine/local.o \
	     engine/pager.o engine/progress.o engine/qp_state.o engine/retire.o \
	     engine/target.o engine/target_ud.o engine/thread.o engine/watch.o
rdma_mu-y += diag/errlog.o diag/explain.o diag/explain_key.o \
	     diag/fault_inject.o diag/query.o diag/report.o
rdma_mu-y += core/alloc.o core/bat.o core/copy.o core/counter.o core/cq.o \
	     core/crew.o core/dmabuf.o core/gid.o core/guard.o core/mapping.o \
	     core/mr.o core/odp.o core/page_fault.o core/qp.o core/reason.o \
	     core/route.o core/srq.o core/stats.o core/table.o core/user.o \
	     core/waiter.o core/work.o

rdma_mu-$(CONFIG_RDMA_MU_EXTENDED) += netlink/rails.o wire/ext/deliver.o \
	wire/ext/ext.o wire/ext/frame.o wire/ext/gso.o wire/ext/hello.o \
	wire/ext/path.o wire/ext/peer.o wire/ext/rail.o wire/ext/reassembly.o \
	wire/ext/rtx_queue.o wire/ext/rx.o wire/ext/sack_rx.o \
	wire/ext/sack_tx.o wire/ext/sched.o wire/ext/socket.o wire/ext/tx.o
