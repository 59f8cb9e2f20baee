// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of /dev/infiniband. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/nldev.h"

static void cure_by_making(const struct node *node, const char *first)
{
	report_cure("sudo %s && sudo mknod -m 666 %s c %u %u; for a container, --device %s", first,
		    node->path, major(node->number), minor(node->number), node->path);
}

static bool check_open(const struct node *node, const char *user)
{
	int fd = open(node->path, O_RDWR | O_CLOEXEC), error = errno;

	if (fd >= 0) {
		close(fd);
		report_ok("node", "%s, for %s, opens", node->path, user);
		return true;
	}

	report_failure("node", "%s, for %s, does not open: %s", node->path, user, strerror(error));
	/* EPERM comes from a device cgroup, which mounting the node does not change. */
	if (error == EPERM)
		report_cure("let the container or service use it: --device %s, or DeviceAllow=",
			    node->path);
	else
		report_cure("sudo chmod 666 %s, on a file system without nodev", node->path);
	return false;
}

static bool check_node(const char *kind, int64_t index, const char *module, const char *user)
{
	struct node node;
	char removal[sizeof(node.path) + sizeof("rm ")];
	struct stat file;

	if (!nldev_node(kind, index, &node)) {
		report_failure("node", "the kernel has no node for %s", user);
		report_cure("sudo modprobe %s", module);
		return false;
	}

	if (stat(node.path, &file)) {
		if (errno == EACCES) {
			report_failure("node", "%s, for %s, is out of this user's reach",
				       node.path, user);
			report_cure("sudo chmod 755 /dev/infiniband");
			return false;
		}
		report_failure("node", "%s, for %s, is missing", node.path, user);
		cure_by_making(&node, "mkdir -p /dev/infiniband");
		return false;
	}
	if (!S_ISCHR(file.st_mode) || file.st_rdev != node.number) {
		report_failure("node", "%s, for %s, is not the character device %u:%u",
			       node.path, user, major(node.number), minor(node.number));
		snprintf(removal, sizeof(removal), "rm %s", node.path);
		cure_by_making(&node, removal);
		return false;
	}
	return check_open(&node, user);
}

bool check_verbs_node(const struct device *device)
{
	return check_node("uverbs", nldev_index(device->name), "ib_uverbs", device->name);
}

bool check_cm_node(void)
{
	return check_node("rdma_cm", -1, "rdma_ucm", "rdma_cm");
}
