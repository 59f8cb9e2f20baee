// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The command "doctor". A check is skipped if one that it depends on has failed, so that
 * each problem is reported once.
 */
#include "base/parse.h"
#include "base/util.h"
#include "command.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/nldev.h"

#define OWN_TRIP_MS 5000

static void check_device(const struct device *device, bool has_provider, bool has_cm)
{
	struct gids gids = device_gids(device);
	const struct gid *gid = device_address(&gids);

	if (*device->netdev) {
		report_ok("device", "%s is on %s", device->name, device->netdev);
	} else if (gids.here) {
		report_ok("device", "%s is in another network namespace, and serves this one",
			  device->name);
	} else {
		report_warning("device", "%s is on a netdev of another network namespace: verbs work from here, and rdma_cm does not",
			       device->name);
		report_cure("sudo muctl up; or for a container, a macvlan or ipvlan on that netdev, or --network host");
	}
	if (device->has_faults) {
		report_warning("device", "faults are being injected into %s", device->name);
		report_cure("sudo muctl fault %s%s off", *device->name == '-' ? "-- " : "",
			    QUOTED(device->name));
	}
	check_port(device, &gids);

	/* Injected faults, or a fault that has been named already, would spoil a round trip. */
	if (device->has_faults || !report_is_clean())
		gid = NULL;
	if (check_verbs_node(device) && has_provider)
		check_verbs(device, gids.here ? gid : NULL);
	if (gid && gids.here && has_cm && report_is_clean())
		check_cm(device, gid, OWN_TRIP_MS);
	free(gids.items);
}

static bool serves_here(const struct device *device)
{
	struct gids gids;

	if (*device->netdev)
		return true;
	gids = device_gids(device);
	free(gids.items);
	return gids.here;
}

static void report_no_device(void)
{
	if (nldev_is_shared()) {
		report_failure("device", "there is none");
		report_cure("sudo muctl up");
	} else {
		report_failure("device", "there is none in this network namespace, and exclusive mode hides any other's");
		report_cure("sudo muctl up NETDEV; for a pod, the host's root runs that in the pod's network namespace");
	}
}

static int doctor(const struct call *call)
{
	const char *peer = call->args[0], *timeout = call->options[OPTION_TIMEOUT];
	uint32_t timeout_ms = parse_seconds("--timeout", timeout ?: "1");
	struct devices all, own = {}, *checked;
	bool has_module, has_provider, has_cm;

	if (timeout && !peer)
		die(EXIT_USAGE, "--timeout needs a PEER");

	all = device_list();
	for (size_t i = 0; i < all.count; i++)
		if (serves_here(&all.items[i]))
			*APPEND(&own) = all.items[i];
	/* A container with a device of its own is not expected to have the other devices' nodes. */
	checked = own.count ? &own : &all;

	report_begin();
	has_module = check_module();
	has_provider = check_provider();
	check_memlock();
	if (has_module && !all.count)
		report_no_device();
	has_cm = all.count && check_cm_node();
	for (size_t i = 0; i < checked->count; i++)
		check_device(&checked->items[i], has_provider, has_cm);
	check_udp(&own);
	if (peer && has_cm) {
		check_peer(peer, &own, timeout_ms);
	} else if (peer) {
		report_warning("peer", "%s was not tried", peer);
		report_cure("cure the faults above first");
	}

	free(own.items);
	free(all.items);
	return report_end() ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[PEER] [--timeout DURATION]",
	.summary = "check all that a verbs program needs, and name each fault's cure",
	.help = "Run it as the program runs: as the same user, and in the same container. The\n"
		"exit status is 1 if it finds a fault. With PEER, a host's name or address, it\n"
		"adds an RDMA round trip to that host, which needs only \"muctl up NETDEV\".\n"
		"\n"
		"  --timeout DURATION  for each of three tries to reach PEER (default 1s)\n",
	.max = 1,
	.options = 1 << OPTION_TIMEOUT,
	.run = doctor,
};
