// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Many hosts on one switch. Each link has a FIFO at either end, and only the port that leads to the
 * hub, which is the host that all data goes to, has a limit. Each QP keeps its send queue full.
 */
#include <linux/unaligned.h>

#include "kverbs/kverbs.h"
#include "protocol.h"

#define MAX_HOSTS	256
/* The preamble, header, FCS and gap of an Ethernet frame. */
#define FRAMING		38
#define CONNECT_TIME	SEC

struct stream {
	struct connection conn;
	struct host *requesting;
	struct host *responding;
	u64 requests;		/* completed in the measured time */
	bool failed;
};

/* The hub is host 0. */
static struct host *hosts[1 + MAX_HOSTS];
static ktime_t up_idle_at[1 + MAX_HOSTS], down_idle_at[1 + MAX_HOSTS];
static const struct incast *net;
static s64 busy;
static ktime_t outage_until;
static u8 buffer[MR_SIZE];

static s64 time_on_link(u64 bytes)
{
	return bytes * BITS_PER_BYTE * US / net->mbps;
}

static unsigned int index_of(const struct site *site)
{
	return container_of(site, struct host, site)->number - 1;
}

static void arrive(void *datagram)
{
	network_input(datagram, 0);
	free(datagram);
}

static void enter_switch(void *object)
{
	struct datagram *datagram = object;
	unsigned int port = index_of(datagram->to);
	s64 queued = max(down_idle_at[port] - ktime_get(), 0);
	s64 time = time_on_link(datagram->size + FRAMING);
	bool cut = ktime_get() < outage_until && (port || !net->acks_only);

	if (cut || (!port && queued + time > time_on_link(net->queue))) {
		free(datagram);
		return;
	}
	if (!port && net->mark && queued > time_on_link(net->mark))
		datagram_mark(datagram);
	busy += port ? 0 : time;
	down_idle_at[port] = ktime_get() + queued + time;
	clock_add(datagram, arrive, down_idle_at[port] + net->rtt / 4);
}

/* A little jitter keeps the senders from falling into step with the port. */
static void leave_host(struct datagram *datagram)
{
	ktime_t *idle_at = &up_idle_at[index_of(datagram->from)];
	s64 time = time_on_link(datagram->size + FRAMING);

	if (*idle_at <= ktime_get())
		*idle_at = ktime_get() + (get_random_u32() >> 8) % (time + 1);
	*idle_at += time;
	clock_add(datagram, enter_switch, *idle_at + net->rtt / 4);
}

/* The IPv4 destination address gives the host. A GSO batch is split into its frames. */
int switch_output(struct datagram *datagram)
{
	u32 offset, size = datagram->size - datagram->headers, step = datagram->gso_size ?: size;

	datagram->to = &hosts[(datagram->bytes[17] << 8 | datagram->bytes[19]) - 1]->site;
	for (offset = 0; offset < size; offset += step)
		leave_host(datagram_slice(datagram, offset, min(size - offset, step)));
	free(datagram);
	return 0;
}

static void post_request(struct stream *stream)
{
	enum remote_mr kind = net->opcode == IB_WR_RDMA_READ ? SOURCE : SINK;
	struct ib_sge sge = { (uintptr_t)buffer, MR_SIZE, stream->requesting->dma_mr.lkey };
	struct ib_rdma_wr wr = {
		.wr = { .sg_list = &sge, .num_sge = 1, .opcode = net->opcode },
		.rkey = stream->responding->mrs[kind].rkey,
	};
	const struct ib_send_wr *bad;

	require(!mu_post_send(&stream->conn.requester.ibqp, &wr.wr, &bad));
}

static void serve(struct stream *stream)
{
	struct ib_wc wc;

	while (mu_poll_cq(&stream->conn.cq.ibcq, 1, &wc)) {
		stream->failed |= wc.status != IB_WC_SUCCESS;
		if (stream->failed)
			continue;
		stream->requests++;
		post_request(stream);
	}
}

static void open_stream(struct stream *stream, struct host *host)
{
	bool read = net->opcode == IB_WR_RDMA_READ;

	stream->requesting = read ? hosts[0] : host;
	stream->responding = read ? host : hosts[0];
	connection_open(&stream->conn, stream->requesting, stream->responding, &setup);
}

static void run_events(s64 ns)
{
	ktime_t until = ktime_get() + ns;

	while (clock_next_event() <= until)
		clock_advance(clock_next_event() - ktime_get());
	clock_advance(until - ktime_get());
}

/* The programs poll often enough that no send queue runs dry. */
static void run_streams(struct stream *streams, unsigned int count, s64 ns)
{
	s64 step = time_on_link((u64)MR_SIZE * max(count / 2, DEPTH / 16U));
	unsigned int i;

	for (; ns > 0; ns -= step) {
		run_events(min(ns, step));
		for (i = 0; i < count; i++)
			serve(&streams[i]);
	}
}

static struct incast_result sum_up(const struct stream *streams, unsigned int count)
{
	struct incast_result result = { .busy_percent = 100 * busy / net->duration };
	u64 sum = 0, squares = 0, sent = 0, resent = 0;
	unsigned int i;

	for (i = 0; i < count; i++) {
		sum += streams[i].requests;
		squares += streams[i].requests * streams[i].requests;
		result.failed += streams[i].failed;
	}
	for (i = 0; i <= net->hosts; i++) {
		sent += i ? counter(hosts[i], "sent_packets") : 0;
		resent += counter(hosts[i], "resent_packets");
		result.probes += counter(hosts[i], "probes");
		result.timeouts += counter(hosts[i], "timeouts");
		result.fallbacks += counter(hosts[i], "fallbacks");
	}
	result.goodput_percent = 100 * time_on_link(sum * MR_SIZE) / net->duration;
	result.jain_percent = 100 * sum * sum / max(count * squares, 1ULL);
	result.resent_permille = 1000 * resent / sent;
	dprintf(1, "# goodput %u%%, busy %u%%, Jain %u%%, resent %u per mille, ",
		result.goodput_percent, result.busy_percent, result.jain_percent,
		result.resent_permille);
	dprintf(1, "%u timeouts, %u fallbacks, %u failed\n", result.timeouts, result.fallbacks,
		result.failed);
	return result;
}

static void close_all(struct stream *streams, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		connection_close(&streams[i].conn);
	run_events(CONNECT_TIME);
	for (i = 0; i <= net->hosts; i++) {
		host_close(hosts[i]);
		free(hosts[i]);
	}
	require(clock_next_event() == KTIME_MAX);
	free(streams);
}

/* Every QP starts at the same time, with the attributes of the current setup. */
struct incast_result run_incast(const struct incast *incast)
{
	unsigned int i, count = incast->hosts * incast->qps;
	struct stream *streams = calloc(count, sizeof(*streams));
	struct incast_result result;

	require(incast->hosts <= MAX_HOSTS);
	net = incast;
	kernel_reset();
	clock_reset();
	outage_until = 0;
	memset(up_idle_at, 0, sizeof(up_idle_at));
	memset(down_idle_at, 0, sizeof(down_idle_at));
	for (i = 0; i <= net->hosts; i++) {
		unsigned int rail;

		hosts[i] = calloc(1, sizeof(**hosts));
		host_open(hosts[i], hosts[i], i + 1, &setup);
		memset(host_memory(hosts[i], SOURCE), 0, MR_SIZE);
		for (rail = 0; rail < RAILS; rail++)
			host_set_mtu(hosts[i], rail, rail <= net->more_rails ? net->mtu : 0);
	}
	for (i = 0; i < count; i++)
		open_stream(&streams[i], hosts[1 + i / net->qps]);
	for (i = 0; i < count; i++)
		if (i % net->qps < net->dead)
			require(!mu_modify_qp(&streams[i].conn.responder.ibqp,
					      &(struct ib_qp_attr){ .qp_state = IB_QPS_ERR },
					      IB_QP_STATE, NULL));
	run_events(CONNECT_TIME);

	for (i = 0; i < count * DEPTH; i++)
		post_request(&streams[i % count]);
	run_streams(streams, count, net->warm_up);
	outage_until = ktime_get() + net->outage;
	run_streams(streams, count, net->outage + net->recovery);
	busy = 0;
	for (i = 0; i < count; i++)
		streams[i].requests = 0;
	run_streams(streams, count, net->duration);

	result = sum_up(streams, count);
	close_all(streams, count);
	return result;
}
