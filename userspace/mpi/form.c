// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ranks share a key and an address, join the group, and vote on the outcome of each step. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "form.h"

#define MU_JOIN_TIMEOUT_MS 30000

/* Equal for processes that can share a segment: the same boot and network namespace. */
struct mu_host_id {
	char boot[40];
	uint64_t netns;
};

/* What rank 0 broadcasts first. */
struct mu_setup_msg {
	uint8_t key[MUDV_GROUP_KEY_SIZE];
	struct mu_host_id host;
};

enum mu_veto {
	MU_NO_ROOM	= 1 << 0,
	MU_OTHER_HOST	= 1 << 1,
	MU_NO_DEVICE	= 1 << 2,
	MU_FAILED	= 1 << 3,
};

/*
 * Set, atomically, once a group has failed to form across hosts. Another attempt would
 * probably fail too, and could take the whole timeout.
 */
static bool mu_hosts_failed;

static bool mu_host_id_get(struct mu_host_id *host)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	bool found = fd >= 0 && read(fd, host->boot, sizeof(host->boot)) > 0;
	struct stat netns = {};

	if (fd >= 0)
		close(fd);
	found = found && !stat("/proc/thread-self/ns/net", &netns);
	host->netns = netns.st_ino;
	return found;
}

/* Returns the union of all ranks' vetoes. */
static int mu_form_vote(MPI_Comm comm, int own)
{
	int all = MU_FAILED;

	PMPI_Allreduce(&own, &all, 1, MPI_INT, MPI_BOR, comm);
	return all;
}

static int mu_form_share_key(MPI_Comm comm, struct mudv_group_attr *attr, bool has_room)
{
	struct mu_setup_msg setup = {};
	struct mu_host_id own = {};
	int vetoes = has_room ? 0 : MU_NO_ROOM;

	if (!mu_host_id_get(&own) ||
	    (!attr->rank && getrandom(setup.key, sizeof(setup.key), 0) < 0))
		vetoes |= MU_FAILED;

	setup.host = own;
	if (PMPI_Bcast(&setup, sizeof(setup), MPI_BYTE, 0, comm) != MPI_SUCCESS)
		vetoes |= MU_FAILED;
	if (memcmp(&setup.host, &own, sizeof(own)) != 0)
		vetoes |= MU_OTHER_HOST;

	memcpy(attr->key, setup.key, sizeof(attr->key));
	return mu_form_vote(comm, vetoes);
}

/* For ranks on several hosts: gives each rank the address of rank 0. Returns the vetoes. */
static int mu_form_share_address(MPI_Comm comm, char *address)
{
	const char *chosen = getenv("MUDV_MPI_ADDRESS");
	int vetoes = 0;

	if (__atomic_load_n(&mu_hosts_failed, __ATOMIC_RELAXED))
		vetoes = MU_FAILED;
	else if (mudv_group_address(address, MUDV_GROUP_ADDRESS_SIZE))
		vetoes = MU_NO_DEVICE;
	else if (chosen && *chosen)
		strncpy(address, chosen, MUDV_GROUP_ADDRESS_SIZE - 1);

	if (PMPI_Bcast(address, MUDV_GROUP_ADDRESS_SIZE, MPI_BYTE, 0, comm) != MPI_SUCCESS)
		vetoes |= MU_FAILED;
	return mu_form_vote(comm, vetoes);
}

struct mudv_group *mu_form_group(MPI_Comm comm, struct mudv_group_attr attr, bool has_room,
				 const char **why)
{
	int vetoes = mu_form_share_key(comm, &attr, has_room);
	char address[MUDV_GROUP_ADDRESS_SIZE] = "";
	struct mudv_group *group = NULL;

	if (vetoes == MU_OTHER_HOST) {
		vetoes = mu_form_share_address(comm, address);
		attr.address = address;
	}
	*why = vetoes & MU_NO_ROOM ? "a rank has all the groups that it may" :
	       vetoes & MU_NO_DEVICE ? "a host has no Soft-MU device" : "its group cannot form";
	if (vetoes)
		return NULL;

	/*
	 * The random key makes the group unique. Steps have no timeout, since a rank may
	 * take any time to reach a collective.
	 */
	attr.name = "mpi";
	attr.timeout_ms = -1;
	attr.join_timeout_ms = MU_JOIN_TIMEOUT_MS;
	group = mudv_group_join(&attr, sizeof(attr));
	if (!group)
		*why = strerror(errno);
	if (!mu_form_vote(comm, group ? 0 : MU_FAILED))
		return group;

	mudv_group_leave(group);
	if (attr.address)
		__atomic_store_n(&mu_hosts_failed, true, __ATOMIC_RELAXED);
	return NULL;
}
