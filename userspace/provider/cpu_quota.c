// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds out whether the process runs under a CPU quota, in either version of cgroups. */
#include <ctype.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_quota.h"

/* A file of a group with no limit begins with "max" or "-1". */
static bool mu_is_limit(const char *mount, const char *group, const char *name)
{
	bool limited;
	FILE *file;
	char *path;

	if (asprintf(&path, "%s%s/%s", mount, group, name) < 0)
		return false;
	file = fopen(path, "re");
	free(path);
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
	char *line = NULL;
	size_t size = 0;

	if (!groups)
		return false;

	/* Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers. */
	while (!limited && getline(&line, &size, groups) > 0) {
		char *group = strchr(line, '/');

		if (group && (unified ? !strncmp(line, "0::", 3) :
					strstr(line, "cpu,") || strstr(line, "cpu:/")))
			limited = mu_has_limit(mount, group,
					       unified ? "cpu.max" : "cpu.cfs_quota_us");
	}
	free(line);
	fclose(groups);
	return limited;
}

bool mu_has_cpu_quota(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	bool limited = false;
	struct mntent mount;
	char *line;

	if (!mounts)
		return false;

	/* The caller may be on a small stack. */
	line = malloc(PATH_MAX);
	while (line && !limited && getmntent_r(mounts, &mount, line, PATH_MAX)) {
		bool unified = !strcmp(mount.mnt_type, "cgroup2");

		if (unified || (!strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "cpu")))
			limited = mu_hierarchy_has_limit(mount.mnt_dir, unified);
	}
	free(line);
	endmntent(mounts);
	return limited;
}
