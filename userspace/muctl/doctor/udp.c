// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of which socket holds each of the two wires' UDP ports. */
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/module.h"

struct holder {
	bool bound;	/* the port is bound in IPv4 or in IPv6 */
	bool vacant;	/* the port is free in IPv4 or in IPv6; both may be true */
	unsigned int uid;
	int pid;	/* 0 for the kernel, or a process that we may not inspect */
	char command[20];
};

static int process_of(unsigned long inode)
{
	char wanted[32], link[sizeof(wanted)];
	int length = snprintf(wanted, sizeof(wanted), "socket:[%lu]", inode), pid = 0;
	glob_t files = {};

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !pid; i++)
		if (readlink(files.gl_pathv[i], link, sizeof(link)) == length &&
		    !memcmp(link, wanted, length))
			pid = (int)strtol(files.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	globfree(&files);
	return pid;
}

static void search_table(const char *path, unsigned int port, struct holder *holder)
{
	FILE *table = fopen(path, "re");
	unsigned int local, uid;
	unsigned long inode;
	bool found = false;
	char line[256];

	if (!table)
		return;
	while (fgets(line, sizeof(line), table)) {
		if (sscanf(line, "%*s %*[^:]:%x %*s %*s %*s %*s %*s %u %*s %lu", &local, &uid,
			   &inode) != 3 || local != port)
			continue;
		found = true;
		holder->pid = holder->pid ?: process_of(inode);
		holder->uid = uid ?: holder->uid;
	}
	fclose(table);
	holder->bound |= found;
	holder->vacant |= !found;
}

static struct holder holder_of(unsigned int port)
{
	struct holder holder = {};
	char nobody[16], map[64];

	search_table("/proc/self/net/udp", port, &holder);
	search_table("/proc/self/net/udp6", port, &holder);
	/* That is how a user namespace sees the kernel's own sockets. */
	if (file_read(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, "4294967295") &&
	    file_read(nobody, sizeof(nobody), "/proc/sys/kernel/overflowuid") &&
	    holder.uid == strtoul(nobody, NULL, 10))
		holder.uid = 0;
	if (holder.pid)
		file_read(holder.command, sizeof(holder.command), "/proc/%d/comm", holder.pid);
	return holder;
}

static void report_holder(unsigned int port, const struct holder *holder)
{
	if (holder->pid)
		report_failure("udp", "port %u is held by %s[%d]", port, holder->command,
			       holder->pid);
	else
		report_failure("udp", "port %u is held by a socket of user %u; \"sudo ss -uanp\" names it",
			       port, holder->uid);
}

/* Without /proc there is nothing to go by, and so no fault is found. */
static bool is_the_kernels(const struct holder *holder)
{
	return (holder->bound || !holder->vacant) && !holder->pid && !holder->uid;
}

static void check_standard(const struct devices *own)
{
	struct holder holder = holder_of(ROCE_PORT);

	/* A device cannot be created without the port, but it can serve a pod that has taken it. */
	if (own->count && (is_the_kernels(&holder) ||
			   (*own->items[0].netdev && holder.bound && !holder.pid))) {
		report_ok("udp", "Soft-MU has port %u", ROCE_PORT);
	} else if (own->count && !holder.bound) {
		report_failure("udp", "port %u was taken when %s came to this network namespace",
			       ROCE_PORT, own->items[0].name);
		report_cure("take the netdev down and up again");
	} else if (!holder.bound) {
		report_ok("udp", "port %u is free", ROCE_PORT);
	} else if (!holder.pid && !holder.uid && !access("/sys/module/rdma_rxe", F_OK)) {
		report_failure("udp", "port %u is held, and Soft-RoCE, which takes it, is loaded",
			       ROCE_PORT);
		report_cure("sudo rmmod rdma_rxe, or use Soft-MU in another network namespace");
	} else {
		report_holder(ROCE_PORT, &holder);
		report_cure("stop that program, or use Soft-MU in another network namespace");
	}
}

/* A namespace's first device opens the port for all its devices, or they all go without. */
static void check_extended(const struct devices *own, unsigned int port)
{
	struct holder holder = holder_of(port);

	for (size_t i = 0; i < own->count; i++) {
		if (own->items[i].extended && (*own->items[i].netdev || is_the_kernels(&holder))) {
			report_ok("udp", "Soft-MU has port %u, for the extended wire", port);
			return;
		}
	}

	if (!holder.bound && !own->count) {
		report_ok("udp", "port %u is free", port);
	} else if (holder.pid || holder.uid || !own->count) {
		report_holder(port, &holder);
		report_cure("stop that program before adding devices, or load the module with another extended_port on all hosts");
	} else if (holder.vacant) {
		report_failure("udp", "port %u was taken when %s was added, so it has no extended wire",
			       port, own->items[0].name);
		report_cure("remove this namespace's devices, and add them again");
	} else {
		report_warning("udp", "the extended wire, on port %u, is off", port);
		report_cure("sudo muctl set %s%s extended on",
			    *own->items[0].name == '-' ? "-- " : "", QUOTED(own->items[0].name));
	}
}

void check_udp(const struct devices *own)
{
	unsigned int port;
	char text[16];

	check_standard(own);
	file_read(text, sizeof(text), "/sys/module/" MODULE "/parameters/extended_port");
	port = strtoul(text, NULL, 10);
	if (port)
		check_extended(own, port);
}
