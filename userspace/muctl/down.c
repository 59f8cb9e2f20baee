// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "down". Each undo function returns whether its step is over. */
#include <errno.h>
#include <string.h>

#include "base/output.h"
#include "command.h"
#include "down.h"
#include "system/device.h"
#include "system/module.h"
#include "system/nldev.h"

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
	/* One that was only raised is then theirs: much later, nobody would expect it to go. */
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

/* The kernel would unload it under idle devices, and take them along. */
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

void down_undo(const struct ledger *ledger, size_t kept)
{
	static bool (*const undo[STEP_KINDS])(const struct step *step) = {
		[STEP_MODULE] = undo_module,
		[STEP_DUMMY] = undo_netdev,
		[STEP_RAISED] = undo_netdev,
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
	down_undo(ledger, 0);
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
