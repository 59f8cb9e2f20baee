// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds out whether the process runs under a CPU quota, in either version of cgroups. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cpu_quota.h"

/* A file of a group with no limit begins with "max" or "-1". */
static bool mu_is_limit(const char *mount, const char *group, const char *name)
{
	char path[PATH_MAX];
	bool limited;
	FILE *file;

	if (snprintf(path, sizeof(path), "%s%s/%s", mount, group, name) >= (int)sizeof(path))
		return false;
	file = fopen(path, "re");
	if (!file)
		return false;
	limited = isdigit(fgetc(file));
	fclose(file);
	return limited;
}

/* Checks @group and its ancestors. A container may have its own group at the top of @mount. */
static bool mu_has_limit(const char *mount, char *group, const char *name)
{
	for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
		*end = '\0';
		if (mu_is_limit(mount, group, name))
			return true;
	}
	return false;
}

bool mu_has_cpu_quota(void)
{
	FILE *groups = fopen("/proc/self/cgroup", "re");
	bool limited = false;
	char line[PATH_MAX];

	if (!groups)
		return false;

	/* Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers. */
	while (!limited && fgets(line, sizeof(line), groups)) {
		char *group = strchr(line, '/');

		if (group && !strncmp(line, "0::", 3))
			limited = mu_has_limit("/sys/fs/cgroup", group, "cpu.max");
		else if (group && (strstr(line, ":cpu,") || strstr(line, "cpu:/")))
			limited = mu_has_limit("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us");
	}
	fclose(groups);
	return limited;
}
