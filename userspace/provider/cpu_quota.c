// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds out whether the process runs under a CPU quota, in either version of cgroups. */
#include <ctype.h>
#include <limits.h>
#include <mntent.h>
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

static bool mu_hierarchy_has_limit(const char *mount, bool unified)
{
	FILE *groups = fopen("/proc/self/cgroup", "re");
	bool limited = false;
	char line[PATH_MAX];

	if (!groups)
		return false;

	/* Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers. */
	while (!limited && fgets(line, sizeof(line), groups)) {
		char *group = strchr(line, '/');

		if (group && (unified ? !strncmp(line, "0::", 3) :
					strstr(line, "cpu,") || strstr(line, "cpu:/")))
			limited = mu_has_limit(mount, group,
					       unified ? "cpu.max" : "cpu.cfs_quota_us");
	}
	fclose(groups);
	return limited;
}

bool mu_has_cpu_quota(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	bool limited = false;
	char line[PATH_MAX];
	struct mntent mount;

	if (!mounts)
		return false;

	while (!limited && getmntent_r(mounts, &mount, line, sizeof(line))) {
		bool unified = !strcmp(mount.mnt_type, "cgroup2");

		if (unified || (!strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "cpu")))
			limited = mu_hierarchy_has_limit(mount.mnt_dir, unified);
	}
	endmntent(mounts);
	return limited;
}
