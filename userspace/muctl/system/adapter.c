// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds a RoCE adapter through sysfs. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "system/adapter.h"

#define NET	"/sys/class/net/"
#define LOWER	"lower_"
/* The kernel stacks netdevs no deeper than this. */
#define DEPTH	8

/* Only RoCEv2 uses the UDP port. An adapter that also has version 1 lists that first. */
static bool has_version_2(const char *path, const char *name)
{
	char type[32];

	for (int i = 0; i < 2; i++)
		if (file_read(type, sizeof(type), "%s/%s/ports/1/gid_attrs/types/%d", path, name,
			      i) && !strcmp(type, "RoCE v2"))
			return true;
	return false;
}

/* These wrap or encrypt packets, so that an adapter below does not see their port. */
static bool hides_ports(const char *netdev)
{
	char type[32];

	/* A uevent file begins with the type. */
	file_read(type, sizeof(type), NET "%s/uevent", netdev);
	return strstr(type, "DEVTYPE=vxlan") || strstr(type, "DEVTYPE=macsec");
}

/* An adapter whose RoCE is off has no RDMA device, or one with no GID. */
static bool has_roce(const char *netdev, struct adapter *adapter)
{
	char path[PATH_MAX], *function;
	const struct dirent *entry;
	bool found = false;
	DIR *devices;

	snprintf(path, sizeof(path), NET "%s/device/infiniband", netdev);
	devices = opendir(path);
	while (devices && !found && (entry = readdir(devices))) {
		snprintf(adapter->name, sizeof(adapter->name), "%.63s", entry->d_name);
		found = has_version_2(path, entry->d_name);
	}
	if (devices)
		closedir(devices);
	if (!found)
		return false;

	*strrchr(path, '/') = '\0';
	function = realpath(path, NULL);
	snprintf(adapter->handle, sizeof(adapter->handle), "pci/%.*s",
		 function ? (int)strspn(basename(function), "0123456789abcdef:.") : 0,
		 function ? basename(function) : "");
	free(function);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool search(const char *netdev, int depth, struct adapter *adapter)
{
	bool found = has_roce(netdev, adapter);
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *links;

	snprintf(path, sizeof(path), NET "%s", netdev);
	links = depth && !hides_ports(netdev) ? opendir(path) : NULL;
	while (links && !found && (entry = readdir(links)))
		found = !strncmp(entry->d_name, LOWER, strlen(LOWER)) &&
			search(entry->d_name + strlen(LOWER), depth - 1, adapter);
	if (links)
		closedir(links);
	return found;
}

bool adapter_under(const char *netdev, struct adapter *adapter)
{
	return *netdev && search(netdev, DEPTH, adapter);
}
