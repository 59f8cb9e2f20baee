# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_RDMA_MU) += rdma_mu.o

ccflags-y += -I$(src)

rdma_mu-y := main.o device.o netdevs.o trace.o

rdma_mu-y += netlink/family.o netlink/faults.o netlink/message.o \
	     netlink/owned.o netlink/rails.o netlink/settings.o

rdma_mu-y += verbs/ah.o verbs/alias.o verbs/context.o verbs/counter.o \
	     verbs/cq.o verbs/doorbell.o verbs/mailbox.o verbs/modify.o \
	     verbs/mr.o verbs/mw.o verbs/path.o verbs/pd.o verbs/pinned.o \
	     verbs/poll.o verbs/port.o verbs/post.o verbs/qp.o \
	     verbs/refusal.o verbs/resource.o verbs/srq.o verbs/udata.o

rdma_mu-y += wire/ack.o wire/answer.o wire/arrival.o wire/burst.o \
	     wire/datagram.o wire/extended.o wire/filter.o wire/flight.o \
	     wire/flow.o wire/frame.o wire/framer.o wire/held.o wire/hello.o \
	     wire/icrc.o wire/intake.o wire/lane.o wire/multicast.o \
	     wire/packet.o wire/pairing.o wire/peer.o wire/rail.o \
	     wire/receive.o wire/requester.o wire/responder.o wire/response.o \
	     wire/sender.o wire/served.o wire/socket.o wire/sorter.o \
	     wire/source.o wire/stripe.o wire/track.o wire/train.o \
	     wire/unreliable.o wire/window.o wire/wire.o

rdma_mu-y += engine/cm.o engine/explain.o engine/explain_key.o \
	     engine/faults.o engine/grh.o engine/inject.o engine/keys.o \
	     engine/local.o engine/mailbox.o engine/progress.o \
	     engine/report.o engine/retire.o engine/tally.o engine/target.o \
	     engine/thread.o

rdma_mu-y += core/alloc.o core/bat.o core/copy.o core/counter.o core/cq.o \
	     core/gid.o core/guard.o core/journal.o core/mailbox.o core/mapping.o \
	     core/qp.o core/reason.o core/srq.o core/stats.o core/table.o \
	     core/user.o core/waiter.o core/work.o
