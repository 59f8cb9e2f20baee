// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The command "capture", which records the packets of a program. A second process, the keeper,
 * changes the settings and runs tcpdump. It undoes both when its socket to the first process
 * closes, which happens however that process ends.
 */
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>
#include <sys/wait.h>

#include "base/output.h"
#include "capture/tcpdump.h"
#include "choice.h"
#include "command.h"
#include "system/device.h"

/* These are the shell's exit statuses. */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127
#define EXIT_SIGNAL	128

/* The settings that were on, and are off for the capture. */
static struct {
	const char *device;
	bool local, extended;
} borrowed;

static struct tcpdump tcpdump;

static void switch_borrowed(bool on)
{
	struct nl_msg *request = request_new(MU_CMD_DEVICE_SET, borrowed.device);

	if (borrowed.local)
		netlink_check(nla_put_u8(request, MU_ATTR_LOCAL, on));
	if (borrowed.extended)
		netlink_check(nla_put_u8(request, MU_ATTR_EXTENDED, on));
	request_run(request, NULL, NULL);
}

static void restore(void)
{
	switch_borrowed(true);
}

static void stop_capturing(void)
{
	tcpdump_stop(&tcpdump);
}

/* The keeper has its own session and blocks signals, so that ^C ends only the program. */
static _Noreturn void keep(int parent)
{
	sigset_t all;
	char byte = 0;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();

	switch_borrowed(false);
	at_die(restore);
	tcpdump_start(&tcpdump);
	at_die(NULL);

	if (write(parent, &byte, 1) == 1)
		while (read(parent, &byte, 1) < 0 && errno == EINTR)
			continue;
	/* This comes first, since tcpdump may wait for a reader. It fails if the device is gone. */
	at_die(stop_capturing);
	restore();
	at_die(NULL);
	exit(tcpdump_stop(&tcpdump) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Passes the blocked @signals on to the program until it ends, and returns its exit status. */
static int await_program(pid_t pid, const sigset_t *signals)
{
	siginfo_t info;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		int number = sigwaitinfo(signals, &info);

		/* The terminal has sent ^C and ^\ to the program too. */
		if (number > 0 && number != SIGCHLD &&
		    (number == SIGHUP || info.si_code != SI_KERNEL))
			kill(pid, number);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL + WTERMSIG(status);
}

/* The signals stay blocked afterwards, so that muctl ends only once the settings are back. */
static int run_program(char **argv)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t signals, before;
	posix_spawnattr_t attr;
	pid_t pid;
	int error;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&signals, caught[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &before);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	error = posix_spawnp(&pid, argv[0], NULL, &attr, argv, environ);
	posix_spawnattr_destroy(&attr);
	if (!error)
		return await_program(pid, &signals);
	complain("cannot run %s: %s", argv[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run_captured(const char *path, char **argv)
{
	int ends[2], status = EXIT_FAILURE, kept;
	pid_t keeper;
	char byte;

	/* A FIFO waits for its reader here, where ^C works and no setting has changed. */
	tcpdump_open(&tcpdump, path);
	/* If our parent left SIGCHLD ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	keeper = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
	if (keeper < 0)
		die(EXIT_FAILURE, "cannot start a process: %s", strerror(errno));
	if (!keeper) {
		close(ends[0]);
		keep(ends[1]);
	}

	close(ends[1]);
	close(tcpdump.file);
	if (read(ends[0], &byte, 1) == 1)
		status = run_program(argv);
	close(ends[0]);
	if (waitpid(keeper, &kept, 0) != keeper || kept)
		return status ?: EXIT_FAILURE;
	return status;
}

/* Returns the program's words, and leaves in @count how many arguments come before them. */
static char **find_program(const struct call *call, int *count)
{
	*count = call->after_dashes ? (int)(call->after_dashes - call->args) : 0;
	if (*count > 0)
		return call->after_dashes;

	/* A name that begins with a hyphen has taken the first "--". */
	for (*count = 0; call->args[*count]; ++*count)
		if (!strcmp(call->args[*count], "--"))
			return call->args + *count + 1;
	return call->args + *count;
}

static int capture(const struct call *call)
{
	struct device device = {};
	int count;
	char **program = find_program(call, &count);

	if (!*program || count < 1 || count > 2)
		die(EXIT_USAGE, "capture takes [DEV] FILE, then --, and then a command");

	/* The keeper's request fails for a device that does not exist, with the kernel's message. */
	borrowed.device = choose_device(count == 2 ? call->args[0] : NULL);
	device_find(borrowed.device, &device);
	borrowed.local = device.local;
	borrowed.extended = device.extended && !call->options[OPTION_EXTENDED];
	return run_captured(call->args[count - 1], program);
}

const struct command capture_command = {
	.name = "capture",
	.arguments = "[DEV] FILE [--extended] -- COMMAND [ARGUMENT]...",
	.summary = "run a program, and record its packets for Wireshark",
	.help = "Traffic within a host makes no packets. So while COMMAND runs, this sets \"local\"\n"
		"and \"extended\" off for every user of the device, and has tcpdump write FILE.\n"
		"It then restores the settings, and exits as COMMAND did. It needs root.\n"
		"\n"
		"  --extended  leave the extended wire on; Wireshark needs Soft-MU's dissector\n",
	.min = 1,
	.max = INT_MAX,
	.options = 1 << OPTION_EXTENDED,
	.run = capture,
};
