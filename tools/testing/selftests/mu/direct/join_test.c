// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Groups that cannot form, and groups that lose a member. */
#include <arpa/inet.h>
#include <dirent.h>
#include <grp.h>
#include <signal.h>
#include <sys/un.h>
#include <kselftest_harness.h>

#include "group/ctrl.h"
#include "group/siphash.h"
#include "members.h"

#define NOBODY		65534
#define SHORT_MS	400
#define PORT		18516

FIXTURE(join) { struct members members; };

FIXTURE_SETUP(join)
{
	members_init(&self->members, 7, 3);
}

FIXTURE_TEARDOWN(join)
{
}

static int count_files(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static void require_nothing_left(int files)
{
	REQUIRE(count_files() == files && shell("grep -q mudv-group /proc/%d/maps", getpid()));
}

static void pass_a_barrier(struct members *members)
{
	struct mudv_group *group = join(members);

	SUCCEED(mudv_barrier(group));
	mudv_group_leave(group);
}

static void wait_in_vain(struct members *members)
{
	int files = count_files();
	double start = seconds();

	members->attr.join_timeout_ms = SHORT_MS;
	REQUIRE(!try_join(members) && (errno == ETIMEDOUT || errno == ECONNRESET));
	REQUIRE(seconds() - start < TIMEOUT_S);
	require_nothing_left(files);
}

static void start_all_but(struct members *members, uint32_t absent, member_fn *run)
{
	for (uint32_t rank = 0; rank < members->attr.size; rank++)
		members->pids[rank] = rank == absent ? 0 : member_start(members, rank, run);
}

TEST_F(join, member_never_comes)
{
	start_all_but(&self->members, random_below(7), wait_in_vain);
	EXPECT_TRUE(members_succeed(&self->members));
	EXPECT_TRUE(members_run(&self->members, pass_a_barrier));
}

enum fate { KILLED, LEAVES, FALLS_SILENT, FORKS_AND_DIES };

static enum fate fate;
static uint32_t victim;
static bool by_broadcast;

static void fail_as_chosen(struct members *members, struct mudv_group *group)
{
	/*
	 * A packet that this member sent while joining may have been lost, and only it can
	 * retransmit.
	 */
	while (__atomic_load_n(&members->words[1], __ATOMIC_RELAXED) < members->attr.size)
		usleep(1000);

	if (fate == LEAVES)
		mudv_group_leave(group);
	if (fate == KILLED || (fate == FORKS_AND_DIES && fork()))
		_exit(0);
	while (__atomic_load_n(members->words, __ATOMIC_RELAXED) < members->attr.size - 1)
		usleep(10000);
}

static void lose_a_member(struct members *members)
{
	int files = count_files(), err;
	struct mudv_group *group;
	char byte;

	/* Only a member that falls silent needs the timeout to be noticed. */
	members->attr.join_timeout_ms = members->attr.timeout_ms;
	members->attr.timeout_ms = fate != FALLS_SILENT ? -1 : SHORT_MS;
	group = join(members);
	__atomic_fetch_add(&members->words[1], 1, __ATOMIC_RELAXED);
	if (members->attr.rank == victim) {
		fail_as_chosen(members, group);
		return;
	}

	if (by_broadcast) {
		err = mudv_broadcast(group, &byte, 1, victim);
	} else if (members->attr.rank % 2) {
		err = mudv_barrier(group);
	} else {
		err = mudv_barrier_enter(group);
		while (!err && (err = mudv_barrier_test(group)) == EAGAIN)
			err = usleep(1000);
	}
	errno = err;
	REQUIRE(err == ECONNRESET || (err == ETIMEDOUT && fate == FALLS_SILENT));
	REQUIRE(mudv_barrier(group) == err && mudv_broadcast(group, &byte, 1, 0) == err);
	mudv_group_leave(group);
	require_nothing_left(files);
	__atomic_fetch_add(members->words, 1, __ATOMIC_RELAXED);
}

TEST_F_TIMEOUT(join, member_is_lost, 120)
{
	for (fate = KILLED; fate <= (across_hosts() ? FALLS_SILENT : FORKS_AND_DIES); fate++) {
		victim = random_below(7);
		by_broadcast = random_below(2);
		memset(self->members.words, 0, 2 * sizeof(uint64_t));
		EXPECT_TRUE(members_run(&self->members, lose_a_member));
	}
}

/* No member is left on the dead member's host to tell the others. */
TEST_F(join, only_member_of_a_host_dies)
{
	members_init(&self->members, 2, 2);
	EXPECT_TRUE(members_run(&self->members, lose_a_member));
}

static void broadcast_and_go(struct members *members)
{
	struct mudv_group *group = join(members);
	static uint8_t buf[200 * KIB];

	if (members->attr.rank)
		usleep(members->attr.rank == 1 ? 300000 : 0);
	else
		memset(buf, 7, sizeof(buf));
	SUCCEED(mudv_broadcast(group, buf, sizeof(buf), 0));
	REQUIRE(all_equal(buf, sizeof(buf), 7));
	mudv_group_leave(group);
}

TEST_F(join, those_who_are_done_may_leave_before_the_rest)
{
	EXPECT_TRUE(members_run(&self->members, broadcast_and_go));
}

static void disagree(struct members *members)
{
	struct mudv_group *group = join(members);
	uint32_t rank = members->attr.rank;
	char buf[9] = {};

	REQUIRE(mudv_broadcast(group, buf, 1, 2) == EINVAL);
	REQUIRE(mudv_broadcast(group, NULL, 1, 0) == EINVAL);
	REQUIRE(mudv_broadcast(group, buf, 8 + rank, 0) == (rank ? EPROTO : 0));
	REQUIRE(mudv_barrier(group) == (rank ? EPROTO : ECONNRESET));
	mudv_group_leave(group);
}

TEST_F(join, broadcast_of_another_length_is_an_error)
{
	members_init(&self->members, 2, 2);
	EXPECT_TRUE(members_run(&self->members, disagree));
}

static int refusal;

static void be_refused(struct members *members)
{
	REQUIRE(!try_join(members) && errno == refusal);
}

/* Starts rank 0 of two, on host 0, and waits until it is listening. */
static pid_t start_leader(struct members *members)
{
	double deadline = seconds() + TIMEOUT_S;
	pid_t pid;

	members_init(members, 2, 1);
	members->attr.port = across_hosts() ? PORT : 0;
	pid = member_start(members, 0, pass_a_barrier);
	while (shell("nsenter -t %d -n ss -Hlxtp | grep -c pid=%d, | grep -qx %d", pid, pid,
		     1 + across_hosts()))
		REQUIRE(seconds() < deadline);
	return pid;
}

static bool leader_gets_its_member(struct members *members, pid_t leader)
{
	members->host_of[1] = 1;
	return member_succeeds(member_start(members, 1, pass_a_barrier)) && member_succeeds(leader);
}

TEST_F(join, mismatched_members_are_refused)
{
	pid_t leader = start_leader(&self->members);
	struct members larger = self->members;

	refusal = EEXIST;
	EXPECT_TRUE(member_succeeds(member_start(&self->members, 0, be_refused)));
	refusal = EINVAL;
	larger.attr.size = 3;
	EXPECT_TRUE(member_succeeds(member_start(&larger, 1, be_refused)));
	EXPECT_TRUE(leader_gets_its_member(&self->members, leader));
}

static void become_nobody(void)
{
	REQUIRE(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

/* Returns a socket, and the name at which a group of root's is forming. */
static int find_listener(struct sockaddr_un *address, socklen_t *size)
{
	FILE *file = fopen("/proc/thread-self/net/unix", "r");
	char line[256], *name = NULL;

	while (!name && fgets(line, sizeof(line), file))
		name = strstr(line, "@mudv/0/");
	REQUIRE(name && !fclose(file));

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name + 1, strlen(name) - 2);
	*size = offsetof(struct sockaddr_un, sun_path) + strlen(name) - 1;
	return socket(AF_UNIX, SOCK_STREAM, 0);
}

static void ask_for_a_place(int fd)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_MEMBER);

	msg.member.rank = 1;
	msg.member.size = 2;
	send(fd, &msg, sizeof(msg), MSG_NOSIGNAL);
	REQUIRE(recv(fd, &msg, sizeof(msg), 0) <= 0);
}

static void be_another_user(struct members *members)
{
	struct sockaddr_un address;
	socklen_t size;
	int fd = find_listener(&address, &size);

	become_nobody();
	REQUIRE(!connect(fd, (struct sockaddr *)&address, size));
	ask_for_a_place(fd);

	/* Under the same name, the other user gets a group of its own. */
	members->attr.address = NULL;
	members->attr.port = 0;
	members->attr.timeout_ms = SHORT_MS;
	REQUIRE(!try_join(members) && errno == ETIMEDOUT);
}

TEST_F(join, another_user_cannot_join)
{
	pid_t leader = start_leader(&self->members);

	EXPECT_TRUE(member_succeeds(member_start(&self->members, 1, be_another_user)));
	EXPECT_TRUE(leader_gets_its_member(&self->members, leader));
}

TEST_F(join, another_user_cannot_lead)
{
	pid_t leader = start_leader(&self->members);
	struct sockaddr_un address;
	socklen_t size;
	int fd;

	enter_host(0);
	fd = find_listener(&address, &size);
	ASSERT_TRUE(leader_gets_its_member(&self->members, leader));

	ASSERT_TRUE(!seteuid(NOBODY) && !bind(fd, (struct sockaddr *)&address, size) &&
		    !listen(fd, 1) && !seteuid(0));
	EXPECT_EQ(NULL, try_join(&self->members));
	EXPECT_EQ(EACCES, errno);
}

static void form_as_nobody(struct members *members)
{
	become_nobody();
	pass_a_barrier(members);
}

TEST_F(join, needs_no_privilege)
{
	EXPECT_TRUE(members_run(&self->members, form_as_nobody));
}

FIXTURE(hosts) { struct members members; struct sockaddr_in address; };

FIXTURE_SETUP(hosts)
{
	ASSERT_TRUE(across_hosts());
	self->address = (struct sockaddr_in){ AF_INET, htons(PORT),
					      { inet_addr(getenv("MU_TEST_HOSTS")) }, {} };
}

FIXTURE_TEARDOWN(hosts)
{
}

static int call(const struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct mu_ctrl_msg msg;

	REQUIRE(!connect(fd, (const struct sockaddr *)address, sizeof(*address)));
	REQUIRE(recv(fd, &msg, sizeof(msg), MSG_WAITALL) == sizeof(msg));
	return fd;
}

TEST_F_TIMEOUT(hosts, strangers_neither_join_nor_block_members, 60)
{
	pid_t leader = start_leader(&self->members);
	struct members guesser = self->members;
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_PROOF);
	int fd;

	guesser.attr.key[15] ^= 1;
	guesser.host_of[1] = 1;
	EXPECT_TRUE(member_succeeds(member_start(&guesser, 1, wait_in_vain)));

	enter_host(0);
	ask_for_a_place(call(&self->address));
	fd = call(&self->address);
	ASSERT_EQ(sizeof(msg), send(fd, &msg, sizeof(msg), 0));
	ask_for_a_place(fd);

	/* Connections that send nothing, or part of a message, make way for later ones. */
	fd = call(&self->address);
	for (int i = 0; i < 130; i++)
		ASSERT_EQ(i % 2, send(call(&self->address), &msg, i % 2, 0));
	EXPECT_EQ(0, recv(fd, &msg, 1, 0));
	EXPECT_TRUE(leader_gets_its_member(&self->members, leader));
}

/* Starts rank 1 on host 1, and accepts its connection before the real root has started. */
static int accept_in_place_of_the_root(FIXTURE_DATA(hosts) *self, pid_t *member)
{
	int listener, fd, on = 1;

	members_init(&self->members, 2, 1);
	self->members.attr.port = PORT;
	self->members.host_of[1] = 1;
	*member = member_start(&self->members, 1, pass_a_barrier);

	enter_host(0);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	REQUIRE(!bind(listener, (struct sockaddr *)&self->address, sizeof(self->address)));
	REQUIRE(!listen(listener, 1));
	fd = accept(listener, NULL, NULL);
	close(listener);
	return fd;
}

TEST_F(hosts, proof_cannot_be_relayed)
{
	pid_t member, root;
	int caller = accept_in_place_of_the_root(self, &member), fd;
	struct mu_ctrl_msg msg;

	root = member_start(&self->members, 0, pass_a_barrier);
	do {
		usleep(10000);
		fd = socket(AF_INET, SOCK_STREAM, 0);
	} while (connect(fd, (struct sockaddr *)&self->address, sizeof(self->address)) &&
		 !close(fd));

	ASSERT_EQ(sizeof(msg), recv(fd, &msg, sizeof(msg), MSG_WAITALL));
	ASSERT_EQ(sizeof(msg), send(caller, &msg, sizeof(msg), 0));
	ASSERT_EQ(sizeof(msg), recv(caller, &msg, sizeof(msg), MSG_WAITALL));
	ASSERT_EQ(sizeof(msg), send(fd, &msg, sizeof(msg), 0));
	EXPECT_EQ(0, recv(fd, &msg, sizeof(msg), 0));

	shutdown(caller, SHUT_RDWR);
	EXPECT_TRUE(member_succeeds(member) && member_succeeds(root));
}

TEST_F(hosts, process_without_the_key_cannot_be_the_root)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_PROOF);
	pid_t member;
	int fd = accept_in_place_of_the_root(self, &member);

	/* The false root replays the member's own proof, and is told no rank. */
	ASSERT_EQ(sizeof(msg), send(fd, &msg, sizeof(msg), 0));
	ASSERT_EQ(sizeof(msg), recv(fd, &msg, sizeof(msg), MSG_WAITALL));
	ASSERT_EQ(sizeof(msg), send(fd, &msg, sizeof(msg), 0));
	EXPECT_EQ(0, recv(fd, &msg, sizeof(msg), 0));
	close(fd);

	pass_a_barrier(&self->members);
	EXPECT_TRUE(member_succeeds(member));
}

TEST_F(hosts, rank_that_two_hosts_have_fails_both)
{
	pid_t first;

	members_init(&self->members, 2, 1);
	refusal = EEXIST;
	first = member_start(&self->members, 0, be_refused);
	self->members.host_of[0] = 1;
	EXPECT_TRUE(member_succeeds(member_start(&self->members, 0, be_refused)));
	EXPECT_TRUE(member_succeeds(first));
}

static int error_of(const struct mudv_group_attr *attr, size_t size)
{
	struct mudv_group *group = mudv_group_join(attr, size);
	int err = group ? 0 : errno;

	mudv_group_leave(group);
	return err;
}

#define ERROR_WITH(...) \
	error_of(&(struct mudv_group_attr){ __VA_ARGS__ }, sizeof(struct mudv_group_attr))

TEST(bad_attributes)
{
	struct { struct mudv_group_attr attr; char later[8]; } grown = {
		.attr = { .name = "a", .size = 1 },
	};
	char name[MUDV_GROUP_MAX_NAME + 2] = "";

	memset(name, 'a', sizeof(name) - 1);
	EXPECT_EQ(0, ERROR_WITH(.name = name + 1, .size = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = name, .size = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "", .size = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(.size = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "a"));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "a", .rank = 2, .size = 2));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "a", .size = MUDV_GROUP_MAX_SIZE + 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "a", .size = 1, .port = 1));
	EXPECT_EQ(ENOKEY, ERROR_WITH(.name = "a", .size = 1, .address = "192.0.2.1"));
	EXPECT_EQ(EINVAL, ERROR_WITH(.name = "a", .size = 1, .address = "name", .key = "k"));
	EXPECT_EQ(EOPNOTSUPP, ERROR_WITH(.name = "a", .size = 1, .reserved = { 0, 0, 1 }));

	EXPECT_EQ(EINVAL, error_of(NULL, sizeof(grown)));
	EXPECT_EQ(EINVAL, error_of(&grown.attr, sizeof(grown.attr) - 1));
	EXPECT_EQ(0, error_of(&grown.attr, sizeof(grown)));
	grown.later[7] = 1;
	EXPECT_EQ(EOPNOTSUPP, error_of(&grown.attr, sizeof(grown)));
	EXPECT_EQ(EINVAL, mudv_group_address(name, MUDV_GROUP_ADDRESS_SIZE - 1));
}

/* These are two of the test vectors that SipHash's authors give. */
TEST(keyed_hash_is_siphash)
{
	const uint8_t bytes[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

	EXPECT_EQ(0x726fdb47dd0e0e31, mu_siphash(bytes, bytes, 0));
	EXPECT_EQ(0xa129ca6149be45e5, mu_siphash(bytes, bytes, 15));
}

/* The fixture "hosts" needs the namespaces of MU_TEST_HOSTS. */
int main(int argc, char **argv)
{
	char *one_host[] = { argv[0], "-F", "hosts", NULL };

	if (argc > 1 || across_hosts())
		return test_harness_run(argc, argv);
	return test_harness_run(3, one_host);
}
