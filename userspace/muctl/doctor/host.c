// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of the kernel: the module, and the limit on locked memory. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/util.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/module.h"

/* packaging/dkms-build leaves this log after a failed build. */
#define DKMS_LOG	"/var/log/soft-mu/dkms-%s.log"

/* The minimum is the kernel's default. The larger value is enough for most programs. */
#define MIN_MEMLOCK	(8ULL << 20)
#define AMPLE_MEMLOCK	(1ULL << 30)

static bool wants_signatures(void)
{
	char text[64];

	if (file_read(text, sizeof(text), "/sys/module/module/parameters/sig_enforce") &&
	    *text == 'Y')
		return true;
	return file_read(text, sizeof(text), "/sys/kernel/security/lockdown") &&
	       !strstr(text, "[none]");
}

/* Returns false if DKMS left no log. Otherwise @line is the log's first error, or its last line. */
static bool find_build_error(const char *path, char *line, int size)
{
	FILE *log = fopen(path, "re");

	if (!log)
		return false;

	*line = '\0';
	while (fgets(line, size, log) && !strcasestr(line, "error:") && !strstr(line, "not found"))
		;
	fclose(log);
	line[strcspn(line, "\n")] = '\0';
	return true;
}

/*
 * Returns whether the DKMS build failed for this kernel. After a failure, DKMS installs a
 * module that does not load.
 */
static bool report_failed_build(const char *release)
{
	char path[PATH_MAX], line[512];

	snprintf(path, sizeof(path), DKMS_LOG, release);
	if (!find_build_error(path, line, sizeof(line)))
		return false;

	report_failure("module", "DKMS could not build " MODULE " for Linux %s: %s", release,
		       strcasestr(line, "error:") ?: line);
	report_cure("read %s; mend what it names and install soft-mu-dkms again, or install a later Soft-MU, or use mu-run",
		    path);
	return true;
}

bool check_module(void)
{
	struct utsname system;

	if (request_family()) {
		report_ok("module", MODULE " is loaded");
		return true;
	}

	uname(&system);
	if (report_failed_build(system.release))
		return false;

	if (!module_is_installed(MODULE)) {
		report_failure("module", MODULE " is not loaded, nor installed here for Linux %s",
			       system.release);
		report_cure("install this kernel's headers and then the module, which is for Linux 6.1 and later; for a container, load it on the host, or use mu-run");
	} else if (wants_signatures()) {
		report_failure("module", MODULE " is not loaded, and this kernel takes only signed modules");
		report_cure("sudo muctl up; if the key is rejected, sign the module and enrol the key with mokutil --import");
	} else {
		report_failure("module", MODULE " is not loaded");
		report_cure("sudo muctl up");
	}
	return false;
}

/*
 * Tests whether we may lock more than @limit. Looking for CAP_IPC_LOCK would not do, since
 * that counts only in the initial user namespace. No page is touched.
 */
static bool can_exceed(size_t limit)
{
	size_t size = limit + 2 * sysconf(_SC_PAGESIZE);
	void *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	if (area == MAP_FAILED)
		return false;
	munmap(area, size);
	return true;
}

void check_memlock(void)
{
	struct rlimit limit = {};
	unsigned long long bytes;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	bytes = limit.rlim_cur;
	if (limit.rlim_cur == RLIM_INFINITY || can_exceed(bytes)) {
		report_ok("memlock", "there is no limit on registered memory");
		return;
	}
	if (bytes >= AMPLE_MEMLOCK) {
		report_ok("memlock", "a process can register %llu MiB", bytes >> 20);
		return;
	}

	if (bytes < MIN_MEMLOCK)
		report_failure("memlock", "a process can register only %llu KiB", bytes >> 10);
	else
		report_warning("memlock", "a process can register only %llu MiB", bytes >> 20);
	if (limit.rlim_max >= AMPLE_MEMLOCK)
		report_cure("ulimit -l hard");
	else
		report_cure("put \"* - memlock unlimited\" in /etc/security/limits.conf and log in again; for a service, LimitMEMLOCK=infinity; for a container, --ulimit memlock=-1");
}
