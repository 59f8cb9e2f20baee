// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stores the ledger under /run/muctl, one step on each line. There are two records: one
 * that all network namespaces share, for the module, and one for each namespace.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/util.h"
#include "ledger.h"
#include "system/request.h"

#define DIRECTORY	"/run/muctl"
#define DRAFT		DIRECTORY "/draft"

enum record { SHARED, OWN, RECORDS };

static const char *const words[STEP_KINDS] = {
	[STEP_MODULE] = "module",
	[STEP_DUMMY] = "dummy",
	[STEP_LINK_UP] = "raised",
	[STEP_DEVICE] = "device",
};

static struct ledger ledger;
static char paths[RECORDS][128];

static void check(bool good, const char *what)
{
	if (good)
		return;
	die(EXIT_FAILURE, "%s%s: %s", errno == EACCES ? "only an administrator may do that: " : "",
	    what, strerror(errno));
}

/* Unlike a namespace's inode number, its cookie is never reused. */
static uint64_t namespace_cookie(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	uint64_t cookie = 0;
	socklen_t size = sizeof(cookie);

	check(fd >= 0 && !getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size),
	      "the network namespace's cookie");
	close(fd);
	return cookie;
}

static void read_record(enum record record)
{
	FILE *file = fopen(paths[record], "re");
	char line[64];

	check(file || errno == ENOENT, paths[record]);
	if (!file)
		return;

	while (fgets(line, sizeof(line), file)) {
		struct step step = {};
		char word[16];

		if (sscanf(line, "%15s %u %d", word, &step.index, &step.family) != 3)
			step.kind = STEP_KINDS;
		while (step.kind < STEP_KINDS && strcmp(word, words[step.kind]) != 0)
			step.kind++;
		if (step.kind == STEP_KINDS)
			die(EXIT_FAILURE, "%s is damaged: remove it", paths[record]);
		*APPEND(&ledger) = step;
	}
	fclose(file);
}

static enum record record_of(enum step_kind kind)
{
	return kind == STEP_MODULE ? SHARED : OWN;
}

static void write_record(enum record record)
{
	FILE *file = NULL;

	for (size_t i = 0; i < ledger.count; i++) {
		const struct step *step = &ledger.items[i];

		if (record_of(step->kind) != record)
			continue;
		file = file ?: fopen(DRAFT, "we");
		check(file, DRAFT);
		fprintf(file, "%s %u %d\n", words[step->kind], step->index, step->family);
	}
	if (file)
		check(!fclose(file) && !rename(DRAFT, paths[record]), paths[record]);
	else
		check(!unlink(paths[record]) || errno == ENOENT, paths[record]);
}

const struct ledger *ledger_open(void)
{
	char boot[40];
	int lock;

	/* The directory is private, since any user who could open it could hold the lock. */
	check(!mkdir(DIRECTORY, 0700) || errno == EEXIST, DIRECTORY);
	lock = open(DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	check(lock >= 0 && !flock(lock, LOCK_EX), DIRECTORY);

	/* A container's /run may survive a reboot, after which the indices mean nothing. */
	file_read(boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
	snprintf(paths[SHARED], sizeof(paths[SHARED]), DIRECTORY "/module-%s", boot);
	snprintf(paths[OWN], sizeof(paths[OWN]), DIRECTORY "/net%" PRIu64 "-%s", namespace_cookie(),
		 boot);
	read_record(SHARED);
	read_record(OWN);
	return &ledger;
}

void ledger_add(enum step_kind kind, unsigned int index)
{
	*APPEND(&ledger) = (struct step){ kind, index, request_family() };
	write_record(record_of(kind));
}

void ledger_remove(size_t position)
{
	struct step *step = &ledger.items[position];
	enum record record = record_of(step->kind);

	memmove(step, step + 1, (--ledger.count - position) * sizeof(*step));
	write_record(record);
}
