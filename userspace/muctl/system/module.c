// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs modprobe to load a module, and calls delete_module(2) to unload one. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "system/module.h"

/* modprobe knows a module's dependencies, and the options in modprobe.d. */
static bool modprobe(const char *first, const char *second)
{
	char *argv[] = { "modprobe", (char *)first, (char *)second, NULL };
	int status;
	pid_t pid;

	/* If our parent left SIGCHLD ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	/* An ordinary user's PATH may lack /sbin. */
	if (posix_spawn(&pid, "/sbin/modprobe", NULL, NULL, argv, environ) &&
	    posix_spawnp(&pid, "modprobe", NULL, NULL, argv, environ))
		return false;
	return waitpid(pid, &status, 0) == pid && !status;
}

bool module_load(const char *name, const char *option)
{
	return modprobe(name, option);
}

bool module_is_installed(const char *name)
{
	return modprobe("-nq", name);
}

int module_unload(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}
