// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starts and stops tcpdump so that it misses neither the first packet nor the last. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/output.h"
#include "capture/tcpdump.h"
#include "system/module.h"
#include "units.h"

/* The kernel hands tcpdump a block of packets that is not full only after one second. */
#define DRAIN_MS	1200
/* Other programs' traffic may never let the file rest. */
#define DRAIN_ROUNDS	5
#define BUFFER_KIB	"32768"

static void make_filter(char *filter, size_t size)
{
	char port[16];

	file_read(port, sizeof(port), "/sys/module/" MODULE "/parameters/extended_port");
	snprintf(filter, size, "udp port 4791 or udp port %lu", strtoul(port, NULL, 10) ?: 4791);
}

/* Returns 0 or an errno. tcpdump gets the file already open, since it drops its privileges. */
static int spawn(struct tcpdump *tcpdump, int messages)
{
	char filter[64];
	char *argv[] = {
		"tcpdump", "-i", "any", "-p", "-U", "-B", BUFFER_KIB, "-w", "-", filter, NULL
	};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t none;
	int error;

	make_filter(filter, sizeof(filter));
	sigemptyset(&none);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &none);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, tcpdump->file, STDOUT_FILENO) ?:
		posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO) ?:
		posix_spawnp(&tcpdump->pid, argv[0], &actions, &attr, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);
	return error;
}

static bool read_message(struct tcpdump *tcpdump, char line[TEXT_LINE_SIZE])
{
	if (!fgets(line, TEXT_LINE_SIZE, tcpdump->messages))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

/* The packets hold every user's data and keys, so the file is for the caller alone. */
void tcpdump_open(struct tcpdump *tcpdump, const char *path)
{
	uint32_t owner = geteuid();
	struct stat info;
	int file;

	/* Opening a FIFO would already let its reader in. */
	if (!lstat(path, &info) && S_ISFIFO(info.st_mode) && info.st_mode & (S_IRGRP | S_IROTH))
		die(EXIT_FAILURE, "%s: others can read it; make it with \"mkfifo -m 600\"", path);

	file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW, 0600);
	if (file < 0 || fstat(file, &info))
		die(EXIT_FAILURE, "%s: %s", path,
		    errno == ELOOP ? "it is a symbolic link" : strerror(errno));
	if (!owner)
		mu_parse_number(getenv("SUDO_UID") ?: "0", 0, INT32_MAX, &owner);
	if (info.st_uid != owner && info.st_uid != geteuid())
		die(EXIT_FAILURE, "%s: it belongs to another user", path);
	if (S_ISREG(info.st_mode) && (fchmod(file, 0600) || fchown(file, owner, -1)))
		die(EXIT_FAILURE, "%s: %s", path, strerror(errno));
	*tcpdump = (struct tcpdump){ .path = path, .file = file };
}

void tcpdump_start(struct tcpdump *tcpdump)
{
	char line[TEXT_LINE_SIZE];
	int ends[2], error;

	/* A capture that is refused leaves the last one alone. A FIFO gives EINVAL. */
	if (ftruncate(tcpdump->file, 0) && errno != EINVAL)
		die(EXIT_FAILURE, "%s: %s", tcpdump->path, strerror(errno));
	tcpdump->messages = pipe2(ends, O_CLOEXEC) ? NULL : fdopen(ends[0], "r");
	if (!tcpdump->messages)
		die(EXIT_FAILURE, "cannot make a pipe: %s", strerror(errno));

	error = spawn(tcpdump, ends[1]);
	if (error)
		die(EXIT_FAILURE, "cannot run tcpdump: %s",
		    error == ENOENT ? "it is not installed, or not in PATH" : strerror(error));
	close(ends[1]);

	while (read_message(tcpdump, line)) {
		if (strstr(line, "listening on"))
			return;
		if (!strstr(line, "data link type"))
			complain("%s", line);
	}
	die(EXIT_FAILURE, "tcpdump did not start");
}

static void drain(const struct tcpdump *tcpdump)
{
	struct stat before, after;

	for (int round = 0; round < DRAIN_ROUNDS && !fstat(tcpdump->file, &before); round++) {
		clock_sleep(DRAIN_MS);
		if (fstat(tcpdump->file, &after) || after.st_size == before.st_size)
			break;
	}
}

bool tcpdump_stop(struct tcpdump *tcpdump)
{
	char line[TEXT_LINE_SIZE];
	int status;

	drain(tcpdump);
	kill(tcpdump->pid, SIGTERM);
	/* "received by filter" counts a packet on lo twice, which would look like a loss. */
	while (read_message(tcpdump, line))
		if (*line && !strstr(line, "received by filter") &&
		    strcmp(line, "0 packets dropped by kernel") != 0)
			complain("%s: %s", tcpdump->path, line);
	fclose(tcpdump->messages);
	close(tcpdump->file);

	if (waitpid(tcpdump->pid, &status, 0) == tcpdump->pid && !status)
		return true;
	complain("tcpdump failed, so %s may be incomplete", tcpdump->path);
	return false;
}
