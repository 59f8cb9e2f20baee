// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A stream of small SENDs between two processes, one of which is stopped, killed,
 * starved, or writes nonsense to the pages that they share.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "mbox.h"

#define DEPTH	16
#define SLOT	MU_MAILBOX_MSG_MAX
#define GUARD	SLOT

enum role { SENDER, RECEIVER, NOBODY };

/* Shared by the test and both processes. */
struct stream {
	enum role scribbler;
	int cpus[2];
	pid_t pids[2];
	volatile uint64_t completed[2];
	volatile uint64_t receives_posted;
	volatile uint64_t polls[2];
	volatile uint64_t scribbles;
	volatile bool failed[2];
	volatile bool die_copying;	/* the receiver is to crash in its copy */
	volatile pid_t heir;
};

static void meet(struct end *end, int socket)
{
	struct ibv_qp number = *end->qp;
	struct end peer = *end;

	REQUIRE(write(socket, &number.qp_num, 4) == 4 && write(socket, &peer.attr.sq_psn, 4) == 4);
	REQUIRE(read(socket, &number.qp_num, 4) == 4 && read(socket, &peer.attr.sq_psn, 4) == 4);
	peer.qp = &number;
	end_aim(end, &peer);
	end->attr.timeout = 10;
	end_connect(end);
	REQUIRE(write(socket, "", 1) == 1 && read(socket, &(char){ 0 }, 1) == 1);
}

static size_t offset_of(uint64_t number)
{
	return GUARD + number % DEPTH * SLOT;
}

static uint32_t length_of(uint64_t number)
{
	return number % 4 ? number * 7 % 256 : number * 97 % (MU_MAILBOX_MSG_MAX + 1);
}

/* Returns 0 or an errno. */
static int post_number(struct end *end, enum role role, uint64_t number)
{
	struct ibv_sge sge = sge_of(end, offset_of(number), SLOT);
	struct ibv_recv_wr *bad, recv = { .wr_id = number, .sg_list = &sge, .num_sge = 1 };
	struct request request;

	if (role == RECEIVER)
		return ibv_post_recv(end->qp, &recv, &bad);

	memset(end->buf + offset_of(number), (uint8_t)number, SLOT);
	request_init(&request, end, end, IBV_WR_SEND, length_of(number));
	request.sge[0].addr = sge.addr;
	request.wr.wr_id = number;
	return try_post(end, &request);
}

/* Writes mostly values near the right ones, which get past more checks than random ones. */
static void scribble(struct stream *stream, struct end *end, enum role role)
{
	struct mu_qp *qp = to_mu_qp(end->qp);
	struct mu_mailbox *box = role == SENDER ? qp->mbox.outbox : qp->mbox.inbox;
	uint64_t near = mu_word(0, random_below(9) - 4), any = random64();
	struct mu_mailbox_msg *msg;
	struct mu_mailbox_end *own;

	if (!box || random_below(20))
		return;

	/* The first write hits an open mailbox. The others follow, whatever becomes of it. */
	own = role == SENDER ? &qp->sq.ctrl->outbox : box->ring.receiver;
	if (!stream->scribbles && !(mu_end_word(own) & MU_MAILBOX_OPEN))
		return;
	stream->scribbles++;

	if (role == RECEIVER || !random_below(8)) {
		own->word = random_below(4) ? own->word + near : any;
		own->bytes = any;
		own->credit = any;
		if (role == RECEIVER)
			*mu_ring_delivered(&box->ring) += near;
		return;
	}

	msg = mu_ring_at(&box->ring, box->ring.next - random_below(2));
	msg->header.length = random_below(2) ? any : any % SLOT;
	msg->header.opcode = random_below(4) ? MU_OP_SEND : any;
	msg->offset = random_below(2) ? random64() : MU_MAILBOX_BULK_SIZE - random_below(SLOT);
	msg->header.seq = mu_word(box->ring.epoch, mu_word_index(mu_end_word(box->ring.receiver))) +
			  (random_below(2) ? 0 : near);
}

/* Checks what an honest side may count on, whatever the other side does. */
static void check(struct stream *stream, struct end *end, enum role role, const struct ibv_wc *wc)
{
	uint64_t number = stream->completed[role];

	REQUIRE(wc->wr_id == number);
	REQUIRE(!stream->failed[role] || wc->status == IBV_WC_WR_FLUSH_ERR);
	if (role == SENDER || wc->status != IBV_WC_SUCCESS)
		return;

	REQUIRE(wc->byte_len <= SLOT && all_equal(end->buf + GUARD - SLOT, SLOT, 0) &&
		all_equal(end->buf + offset_of(DEPTH - 1) + SLOT, SLOT, 0));
	if (stream->scribbler == NOBODY)
		REQUIRE(wc->byte_len == length_of(number) &&
			all_equal(end->buf + offset_of(number), wc->byte_len, (uint8_t)number));
}

/* The child has the device's files, and so keeps the QP alive. */
static void prepare_to_die(struct stream *stream, struct end *end)
{
	pid_t heir = fork();

	if (!heir) {
		sleep(2 * TIMEOUT_S);
		_exit(0);
	}
	stream->heir = heir;
	stream->die_copying = false;
	REQUIRE(!mprotect(inbox_alias(end), end->size, PROT_NONE));
}

static __attribute__((noreturn)) void run(struct stream *stream, enum role role, int socket)
{
	uint64_t posted = 0;
	struct ibv_wc wc;
	struct end end;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv("MU_MAILBOX", "always", 1);
	pin(stream->cpus[role]);
	end_open(&end, test_device(), (struct end_options){ .depth = DEPTH, .one_cq = true });
	meet(&end, socket);

	for (;;) {
		/* Post in bursts, so that the mailbox finds the queue empty and can open. */
		if (role == RECEIVER || posted == stream->completed[role]) {
			uint64_t burst = role == RECEIVER ? DEPTH : 1 + random_below(DEPTH);

			while (!stream->failed[role] && posted < stream->completed[role] + burst)
				REQUIRE(!post_number(&end, role, posted++) ||
					stream->scribbler == role);
			if (role == RECEIVER)
				stream->receives_posted = posted;
		}
		if (stream->scribbler == role)
			scribble(stream, &end, role);
		if (role == RECEIVER && stream->die_copying && inbox_alias(&end))
			prepare_to_die(stream, &end);
		stream->polls[role]++;
		if (ibv_poll_cq(end.send_cq, 1, &wc) != 1)
			continue;

		if (stream->scribbler != role)
			check(stream, &end, role, &wc);
		stream->failed[role] |= wc.status != IBV_WC_SUCCESS;
		stream->completed[role]++;
	}
}

static struct stream *stream_start(enum role scribbler, int receiver_cpu)
{
	struct stream *stream = mmap(NULL, sizeof(*stream), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int sockets[2];

	REQUIRE(stream != MAP_FAILED && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	*stream = (struct stream){ .scribbler = scribbler, .cpus[RECEIVER] = receiver_cpu };
	for (enum role role = SENDER; role <= RECEIVER; role++) {
		uint64_t draws = random_below(1000);
		pid_t pid = fork();

		REQUIRE(pid >= 0);
		while (!pid && draws--)
			random64();
		if (!pid)
			run(stream, role, sockets[role]);
		stream->pids[role] = pid;
	}
	close(sockets[0]);
	close(sockets[1]);
	return stream;
}

/* Returns whether the process was still running, and so had found nothing wrong. */
static bool stream_kill(struct stream *stream, enum role role)
{
	int status;

	kill(stream->pids[role], SIGKILL);
	REQUIRE(waitpid(stream->pids[role], &status, 0) > 0);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

static void await_more(const struct stream *stream, uint64_t count)
{
	uint64_t goal = stream->completed[RECEIVER] + count;

	AWAIT(stream->completed[RECEIVER] >= goal);
	REQUIRE(!stream->failed[SENDER] && !stream->failed[RECEIVER]);
}

FIXTURE(stream) {
	struct ibv_context *context;
	uint64_t opens;
};

FIXTURE_SETUP(stream)
{
	self->context = device_open(test_device());
	self->opens = counter(self->context, "mailbox_opens");
}

FIXTURE_TEARDOWN(stream)
{
	EXPECT_GT(counter(self->context, "mailbox_opens"), self->opens);
	ibv_close_device(self->context);
}

TEST_F_TIMEOUT(stream, either_side_stops, 120)
{
	struct stream *stream = stream_start(NOBODY, 1);

	for (int round = 0; round < 40; round++) {
		uint64_t waits = counter(self->context, "mailbox_waits");
		pid_t pid = stream->pids[round % 2];

		await_more(stream, 200);
		kill(pid, SIGSTOP);
		ASSERT_EQ(pid, waitpid(pid, NULL, WUNTRACED));

		/*
		 * The side that runs completes all that the stopped side had made possible,
		 * unless the receiver has stopped between claiming a message and committing it.
		 */
		if (round % 2 == RECEIVER)
			AWAIT(stream->completed[SENDER] >= stream->receives_posted ||
			      counter(self->context, "mailbox_waits") > waits);
		else
			AWAIT(stream->completed[RECEIVER] >= stream->completed[SENDER]);
		usleep(random_below(10000));
		kill(pid, SIGCONT);
	}
	await_more(stream, 200);
	EXPECT_TRUE(stream_kill(stream, SENDER) && stream_kill(stream, RECEIVER));
}

TEST_F_TIMEOUT(stream, either_side_is_killed, 120)
{
	for (int round = 0; round < 6; round++) {
		struct stream *stream = stream_start(NOBODY, 1);
		enum role victim = round % 2;

		await_more(stream, 500);
		EXPECT_TRUE(stream_kill(stream, victim));
		if (victim == RECEIVER) {
			AWAIT(stream->failed[SENDER]);
			AWAIT(stream->completed[SENDER] >= stream->completed[RECEIVER]);
		} else {
			AWAIT(stream->completed[RECEIVER] >= stream->completed[SENDER]);
			EXPECT_FALSE(stream->failed[RECEIVER]);
		}
		EXPECT_TRUE(stream_kill(stream, !victim));
	}
}

TEST_F_TIMEOUT(stream, receiver_dies_with_a_claim, 120)
{
	struct stream *stream = stream_start(NOBODY, 1);
	int status;

	await_more(stream, 200);
	stream->die_copying = true;
	ASSERT_GT(waitpid(stream->pids[RECEIVER], &status, 0), 0);
	EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
	AWAIT(stream->failed[SENDER]);
	EXPECT_TRUE(stream_kill(stream, SENDER));
	kill(stream->heir, SIGKILL);
}

TEST_F_TIMEOUT(stream, either_side_starves, 120)
{
	for (enum role starved = SENDER; starved <= RECEIVER; starved++) {
		struct stream *stream = stream_start(NOBODY, 0);

		await_more(stream, 100);
		ASSERT_EQ(0, setpriority(PRIO_PROCESS, stream->pids[starved], 10));
		await_more(stream, 200);
		EXPECT_TRUE(stream_kill(stream, SENDER) && stream_kill(stream, RECEIVER));
	}
}

TEST_F_TIMEOUT(stream, either_side_scribbles, 120)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	for (int round = 0; round < 20; round++) {
		enum role scribbler = round % 2;
		struct stream *stream = stream_start(scribbler, 1);
		uint64_t polls;

		AWAIT(stream->scribbles >= 500);
		/* The honest side gets to see the result, and then to outlive the scribbler. */
		polls = stream->polls[!scribbler];
		AWAIT(stream->polls[!scribbler] >= polls + 1000);
		stream_kill(stream, scribbler);
		EXPECT_TRUE(stream_kill(stream, !scribbler));
		open_outbox(&a, &b);
	}
}

TEST_HARNESS_MAIN
