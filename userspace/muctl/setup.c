// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands "up" and "down". "up" records each step in the ledger, and "down" undoes them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/util.h"
#include "command.h"
#include "ledger.h"
#include "system/adapter.h"
#include "system/device.h"
#include "system/module.h"
#include "system/nldev.h"

/* The dummy's MTU has room for the largest packets of the extended wire. */
#define DUMMY_MTU	9000
#define MAX_NAMES	1000
/* Ethernet may take several seconds to negotiate a link. */
#define READY_TIMEOUT_S	10

/* Each undo function returns true if its step can leave the ledger. */
static bool undo_device(const struct step *step)
{
	char name[DEVICE_NAME_SIZE];
	int error;

	if (step->family != request_family() || !nldev_name(step->index, name))
		return true;

	error = nldev_delete(step->index);
	if (error)
		die(EXIT_FAILURE, "cannot remove %s: %s", name, netlink_why(error));
	output_note("removed %s", name);
	return true;
}

static bool undo_netdev(const struct step *step)
{
	bool made = step->kind == STEP_DUMMY;
	struct netdev netdev;
	struct device device;
	int error;

	if (!netdev_find(NULL, (int)step->index, &netdev) || !(made ? netdev.is_dummy : netdev.up))
		return true;
	/*
	 * A netdev that was only brought up is left to its new user for good: nobody would
	 * expect a much later "muctl down" to take it down.
	 */
	if (device_on(netdev.name, &device) || device_with_rail(netdev.name, device.name)) {
		output_note("left %s, which %s uses", netdev.name, device.name);
		return !made;
	}
	if (!made && netdev_has_default_route(netdev.index)) {
		output_note("left %s up, since it has a default route", netdev.name);
		return true;
	}

	error = made ? netdev_delete(netdev.index) : netdev_set_up(netdev.index, false);
	if (error)
		die(EXIT_FAILURE, "%s: %s", netdev.name, netlink_why(error));
	output_note(made ? "removed %s" : "took %s down", netdev.name);
	return true;
}

/* Check for devices first: the kernel would unload the module under idle ones, and remove them. */
static bool undo_module(const struct step *step)
{
	struct devices devices;
	int error;

	if (step->family != request_family())
		return true;

	devices = device_list();
	free(devices.items);
	if (devices.count || !nldev_is_shared()) {
		output_note("left " MODULE " loaded, since %s", devices.count ?
			    "other devices use it" : "other namespaces may have devices");
		return false;
	}

	error = module_unload(MODULE);
	if (error && error != EWOULDBLOCK)
		die(EXIT_FAILURE, "cannot unload " MODULE ": %s", strerror(error));
	output_note(error ? "left " MODULE " loaded: a program still uses it" : "unloaded " MODULE);
	return !error;
}

/* Undoes all but the oldest @kept steps. A step that others now rely on stays in the ledger. */
static void undo_steps(const struct ledger *ledger, size_t kept)
{
	static bool (*const undo[STEP_KINDS])(const struct step *step) = {
		[STEP_MODULE] = undo_module,
		[STEP_DUMMY] = undo_netdev,
		[STEP_LINK_UP] = undo_netdev,
		[STEP_DEVICE] = undo_device,
	};

	for (size_t i = ledger->count; i-- > kept;)
		if (undo[ledger->items[i].kind](&ledger->items[i]))
			ledger_remove(i);
}

static int down(const struct call *call __attribute__((unused)))
{
	const struct ledger *ledger = ledger_open();

	if (!ledger->count)
		output_note("nothing to undo");
	undo_steps(ledger, 0);
	return EXIT_SUCCESS;
}

const struct command down_command = {
	.name = "down",
	.arguments = "",
	.summary = "undo what \"muctl up\" did, and no more",
	.help = "A device, netdev or module that someone else set up stays. Only an\n"
		"administrator may.\n",
	.run = down,
};

static const struct ledger *ledger;
static size_t older_steps;

static void roll_back(void)
{
	undo_steps(ledger, older_steps);
}

static void find_named(const char *name, struct netdev *netdev)
{
	if (!netdev_find(name, 0, netdev))
		die(EXIT_FAILURE, "%s: there is no netdev of that name", name);
	if (!netdev->can_have_device)
		die(EXIT_FAILURE, "%s cannot have a device; with no netdev, \"muctl up\" makes a dummy one",
		    name);
	if (netdev->is_vlan)
		die(EXIT_FAILURE, "%s is a VLAN; a device on its parent will have its addresses",
		    name);
}

static void load_module(void)
{
	if (request_family())
		return;
	if (!module_load(MODULE, NULL))
		die(EXIT_FAILURE, "cannot load " MODULE "; \"muctl doctor\" names the cure");
	ledger_add(STEP_MODULE, 0);
	output_note("loaded " MODULE);
}

/* Finds the netdev of a device that this namespace already has, preferring an active device. */
static bool find_used(struct netdev *netdev)
{
	struct devices devices = device_list();
	const struct device *best = NULL;
	bool found;

	for (size_t i = 0; i < devices.count; i++)
		if (*devices.items[i].netdev && (!best || devices.items[i].active > best->active))
			best = &devices.items[i];
	found = best && netdev_find(best->netdev, 0, netdev);
	free(devices.items);
	return found;
}

/* An earlier run may have made a dummy netdev whose device has since been removed. */
static bool find_own_dummy(struct netdev *netdev)
{
	for (size_t i = 0; i < ledger->count; i++)
		if (ledger->items[i].kind == STEP_DUMMY &&
		    netdev_find(NULL, (int)ledger->items[i].index, netdev) && netdev->is_dummy)
			return true;
	return false;
}

/* These subnets are reserved for documentation (RFC 5737), but test networks use them too. */
static const char *dummy_address(void)
{
	static const char *const addresses[] = {
		"192.0.2.1/24", "198.51.100.1/24", "203.0.113.1/24",
	};

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		if (!netdev_subnet_is_used(addresses[i]))
			return addresses[i];
	die(EXIT_FAILURE, "the subnets for a dummy netdev are all in use; make one, and name it");
}

static void make_dummy(struct netdev *netdev)
{
	const char *address = dummy_address();
	char name[NETDEV_NAME_SIZE];
	int error = EEXIST;

	/* If the kernel autoloaded the dummy module, that would also create a dummy0. */
	if (access("/sys/module/dummy", F_OK) && module_is_installed("dummy"))
		module_load("dummy", "numdummies=0");

	for (int number = 0; error == EEXIST && number < MAX_NAMES; number++) {
		snprintf(name, sizeof(name), "rdma%d", number);
		error = netdev_add_dummy(name, DUMMY_MTU);
	}
	if (error || !netdev_find(name, 0, netdev))
		die(EXIT_FAILURE, "cannot make a dummy netdev: %s", netlink_why(error ?: ENODEV));
	ledger_add(STEP_DUMMY, netdev->index);

	error = netdev_add_address(netdev->index, address);
	if (error)
		die(EXIT_FAILURE, "cannot give %s an address: %s", name, netlink_why(error));
	output_note("made the dummy netdev %s, with %s", name, address);
}

static void bring_netdev_up(const struct netdev *netdev)
{
	int error = netdev_set_up(netdev->index, true);

	if (error)
		die(EXIT_FAILURE, "cannot bring %s up: %s", netdev->name, netlink_why(error));
	ledger_add(STEP_LINK_UP, netdev->index);
	output_note("brought %s up", netdev->name);
}

static void add_device(const struct netdev *netdev)
{
	char name[DEVICE_NAME_SIZE];
	int error = ENFILE;

	/* Only the kernel knows which names are free, since other namespaces may hide theirs. */
	for (int number = 0; error == ENFILE && number < MAX_NAMES; number++) {
		snprintf(name, sizeof(name), "mu%d", number);
		if (nldev_index(name) < 0)
			error = nldev_add(name, netdev->name);
	}
	/* The module's option "netdevs" may have added a device first. */
	if (error == EEXIST)
		return;
	if (error)
		die(EXIT_FAILURE, "cannot add a device on %s: %s", netdev->name,
		    error != EADDRINUSE ? netlink_why(error) :
		    "RoCEv2's UDP port is taken; \"muctl doctor\" says by whom");
	ledger_add(STEP_DEVICE, nldev_index(name));
	output_note("added %s on %s", name, netdev->name);
}

static void print_device(const struct device *device, const struct gids *gids)
{
	char text[INET6_ADDRSTRLEN];
	const struct gid *gid = device_address(gids);
	const char *address = gid ? mu_gid_text(&gid->address, text) : NULL;

	output_note("%s is active on %s%s%s", device->name, device->netdev,
		    address ? ", at " : "", address ?: "");
	if (!address && !gids->hidden)
		complain("%s has no IP address yet, and rdma_cm needs one", device->netdev);
	if (!output_json)
		return;

	record_begin();
	put_string("device", device->name);
	put_string("netdev", device->netdev);
	put_string("address", address);
	record_end();
}

/* The RDMA core adds GIDs in the background, and the GIDs of IP addresses come last. */
static bool is_ready(const struct device *device, const struct gids *gids, bool has_address)
{
	return device->active &&
	       (gids->hidden || (has_address ? !!device_address(gids) : gids->count));
}

static void await_device(const struct netdev *netdev)
{
	double deadline = clock_seconds(CLOCK_MONOTONIC) + READY_TIMEOUT_S;
	struct adapter adapter;
	struct device device;
	struct gids gids;

	for (;;) {
		if (!device_on(netdev->name, &device))
			die(EXIT_FAILURE, "the device on %s has gone", netdev->name);
		gids = device_gids(&device);
		if (is_ready(&device, &gids, netdev_has_address(netdev->index)))
			break;
		free(gids.items);
		if (clock_seconds(CLOCK_MONOTONIC) > deadline)
			die(EXIT_FAILURE, "%s on %s: %s", device.name, netdev->name,
			    device.active ? "the port has no GID" :
			    device.flap >= 0 ? "\"muctl fault\" holds the port down" :
			    "the port stays down, since the netdev has no carrier");
		clock_sleep(20);
	}
	print_device(&device, &gids);
	if (netdev->is_tunnel)
		complain("%s is not Ethernet, so rdma_cm cannot use it; " TUNNEL_CURE, netdev->name);
	if (adapter_under(netdev->name, &adapter))
		complain("%s takes the RoCEv2 packets that come to %s; to have them, run: " ADAPTER_CURE,
			 adapter.name, netdev->name, adapter.handle, adapter.handle);
	free(gids.items);
}

static int up(const struct call *call)
{
	struct netdev netdev;
	struct device device;
	struct node node;

	if (call->args[0])
		find_named(call->args[0], &netdev);

	ledger = ledger_open();
	older_steps = ledger->count;
	at_die(roll_back);

	load_module();
	if (!call->args[0] && !find_used(&netdev) && !find_own_dummy(&netdev))
		make_dummy(&netdev);
	if (!netdev.up)
		bring_netdev_up(&netdev);
	if (!device_on(netdev.name, &device))
		add_device(&netdev);
	/* This query loads the CM, which answers peers, and creates its node for containers. */
	nldev_node("rdma_cm", -1, &node);
	await_device(&netdev);
	return EXIT_SUCCESS;
}

const struct command up_command = {
	.name = "up",
	.arguments = "[NETDEV]",
	.summary = "go from nothing to a working device",
	.help = "It loads the module, adds a device, and waits until that is active. With no\n"
		"NETDEV the device is for this host alone, on the dummy rdma0; name a netdev\n"
		"to reach other hosts. Run again, it changes nothing. Only an administrator may.\n",
	.max = 1,
	.run = up,
};
