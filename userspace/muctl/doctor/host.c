// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of the kernel: the module, and the limit on locked memory. */
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/module.h"

/* The kernel's own default, and enough for most programs. */
#define LEAST_MEMLOCK	(8ULL << 20)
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

bool check_module(void)
{
	struct utsname system;

	if (request_family()) {
		report_ok("module", MODULE " is loaded");
		return true;
	}

	uname(&system);
	if (!module_is_installed(MODULE)) {
		report_fault("module", MODULE " is not loaded, nor installed here for Linux %s",
			     system.release);
		report_cure("install this kernel's headers and then the module, which is for Linux 6.1 to 6.12; for a container, load it on the host");
	} else if (wants_signatures()) {
		report_fault("module", MODULE " is not loaded, and this kernel takes only signed modules");
		report_cure("sudo muctl up; if the key is rejected, sign the module and enrol the key with mokutil --import");
	} else {
		report_fault("module", MODULE " is not loaded");
		report_cure("sudo muctl up");
	}
	return false;
}

/* CAP_IPC_LOCK counts only in the first user namespace, so try it. No page is touched. */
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

	if (bytes < LEAST_MEMLOCK)
		report_fault("memlock", "a process can register only %llu KiB", bytes >> 10);
	else
		report_warning("memlock", "a process can register only %llu MiB", bytes >> 20);
	if (limit.rlim_max >= AMPLE_MEMLOCK)
		report_cure("ulimit -l hard");
	else
		report_cure("put \"* - memlock unlimited\" in /etc/security/limits.conf and log in again; for a service, LimitMEMLOCK=infinity; for a container, --ulimit memlock=-1");
}
