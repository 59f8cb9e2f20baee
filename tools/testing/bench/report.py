#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turns the samples that "measure" prints into tables, plots and JSON."""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any, Iterable, Optional

import plot

# test -> subject -> values
Samples = dict[str, dict[str, list[float]]]
Result = dict[str, Any]


@dataclass(frozen=True)
class Test:
    title: str
    unit: str
    scale: float = 1
    limit: Optional[str] = None
    rivals: tuple[str, ...] = ("rxe", "siw")
    # A subject that gets a ratio of its own, whichever rival is best.
    peer: Optional[str] = None

    @property
    def lower_is_better(self) -> bool:
        return self.unit in ("us", "KiB", "instructions", "QPs",
                             "per message")

    def times_better(self, ours: float, theirs: float) -> float:
        return theirs / ours if self.lower_is_better else ours / theirs


OPEN_MPI = ("tuned", "coll_sm", "ucx_sm")
TESTS = {
    "rc_pingpong": Test("ibv_rc_pingpong, 4 KiB round trip", "us"),
    "fi_pingpong": Test("fi_pingpong, 1 KiB one way", "us"),
    "send_lat": Test("8 B send latency", "us", limit="system_call"),
    "write_lat": Test("8 B write latency", "us", limit="system_call"),
    "read_lat": Test("8 B read latency", "us", limit="system_call"),
    "write_rate": Test("8 B writes", "thousand/s", scale=1000),
    "write_bw": Test("1 MiB writes", "MiB/s", limit="copy"),
    "spare_read_lat": Test("with a spare CPU: 8 B read latency", "us"),
    "spare_write_rate": Test("with a spare CPU: 8 B writes", "thousand/s",
                             scale=1000),
    "spare_write_bw": Test("with a spare CPU: 1 MiB writes", "MiB/s"),
    "spare_write_big": Test("with a spare CPU: 16 MiB writes", "MiB/s"),
    "bystander": Test("a bystander beside 8 B writes", "million/s"),
    "srq_send_lat": Test("8 B send latency into an SRQ", "us", peer="no_srq"),
    "send_lat_2k": Test("2 KiB send latency", "us", peer="no_mailbox"),
    "send_calls": Test("system calls of ib_send_lat", "per message"),
    "write_calls": Test("doorbells of ib_write_bw", "per message"),
    **{f"fi_{kind}_{test}": Test(f"fi_pingpong -e {kind}, {size}", "us",
                                 rivals=("shm",))
       for kind in ("msg", "rdm")
       for test, size in (("lat", "8 B"), ("big", "1 MiB"))},
    **{f"odp_{name}": Test(f"on demand: {title}", unit, scale, peer="pinned")
       for name, title, unit, scale in (
           ("send_lat", "8 B send latency", "us", 1),
           ("write_lat", "8 B write latency", "us", 1),
           ("read_lat", "8 B read latency", "us", 1),
           ("write_rate", "8 B writes", "thousand/s", 1000),
           ("write_bw", "1 MiB writes", "MiB/s", 1))},
    "touch_page": Test("first write to a page", "us"),
    "touch_mib": Test("first write to 1 MiB", "us"),
    "odp_reg_page": Test("registering a page on demand", "us"),
    "odp_reg_gib": Test("registering 1 GiB on demand", "us"),
    "host_ring": Test("on the host: the provider's send and poll", "us",
                      limit="host_line", peer="two_lines"),
    "host_ring_signalled": Test("the same with each send signalled", "us",
                                limit="host_line"),
    **{f"{when}_{what}": Test(f"8 B {what}, {title}", "us")
       for what in ("send", "write")
       for when, title in (("alone", "one QP and MR"),
                           ("crowded", "10,000 QPs and 100,000 MRs"))},
    "qp_memory": Test("memory of a QP, 16 deep", "KiB"),
    **{verb: Test(f"ibv_{verb}", "us")
       for verb in ("create_qp", "destroy_qp", "reg_mr", "dereg_mr")},
    "mpi_ofi_lat": Test("MPI over libfabric: 8 B", "us", limit="mpi_shm_lat"),
    "mpi_ucx_lat": Test("MPI over UCX: 8 B", "us", limit="mpi_shm_lat"),
    "mpi_ofi_bw": Test("MPI over libfabric: 1 MiB", "MiB/s",
                       limit="mpi_shm_bw"),
    "mpi_ucx_bw": Test("MPI over UCX: 1 MiB", "MiB/s", limit="mpi_shm_bw"),
    "mpi_ofi_64k": Test("MPI over libfabric: 64 KiB", "MiB/s",
                        limit="mpi_shm_64k"),
    "mpi_ucx_64k": Test("MPI over UCX: 64 KiB", "MiB/s", limit="mpi_shm_64k"),
    "all_calls": Test("8 ranks all to all: system calls", "per message",
                      peer="shm"),
    "all_ioctls": Test("the ioctls among those", "per message"),
    "all_round": Test("a round of that exchange", "us", peer="shm"),
    "nvme_single": Test("NVMe: 4 KiB reads", "IOPS", limit="loop_single"),
    "nvme_batched": Test("the same in batches", "IOPS", limit="loop_batched"),
    # "plain" is Soft-MU with the extended wire off.
    "wire_send_lat": Test("two guests: 8 B send latency", "us",
                          limit="udp_ping_pong"),
    "wire_write_bw": Test("two guests: 1 MiB writes", "MiB/s",
                          limit="udp_gso", peer="tcp"),
    "wire_loss_0.1": Test("the same at 0.1% loss", "MiB/s", peer="tcp"),
    "wire_loss_1": Test("the same at 1% loss", "MiB/s", peer="tcp"),
    "narrow_write_bw": Test("the same with MTU 1500, no loss", "MiB/s",
                            limit="udp_gso_narrow", peer="tcp"),
    "qperf_lat": Test("qperf, 8 B latency", "us", peer="tcp"),
    **{f"qperf_{mtu}": Test(f"qperf, 256 KiB sends, MTU {mtu}", "MiB/s",
                            peer="tcp") for mtu in (9000, 1500)},
    **{f"namespaces_{qps}": Test(
        f"two namespaces: {size} KiB writes, {qps:,} at once", "MiB/s",
        peer="tcp") for qps, size in ((1, 256), (100, 64), (1000, 64))},
    **{f"incast_{queue}{name}": Test(f"incast, {how}: {title}", unit,
                                     peer=None if name else "tcp")
       for queue, how in (("drop", "tail drop"), ("mark", "ECN"))
       for name, title, unit in (("", "goodput", "MB/s"),
                                 ("_jain", "fairness", "Jain's index"),
                                 ("_failed", "failed", "QPs"),
                                 ("_resent", "sent twice", "%"))},
    "incast_share": Test("share of that port beside a TCP flow", "%"),
    **{f"far_{rtt}_{name}": Test(f"RTT of {rtt} ms: {title}", unit,
                                 peer="tcp")
       for rtt in (20, 100)
       for name, title, unit in (("write", "writes", "MiB/s"),
                                 ("read", "reads", "MiB/s"),
                                 ("resent", "sent twice", "%"))},
    **{f"queues_{way}_{device}": Test(f"16 QPs, {end}: least of 4 {what}", "%")
       for device, end in (("mub", "requester"), ("mua", "responder"))
       for way, what in (("tx", "transmit queues"), ("rx", "receiving CPUs"))},
    **{name.lower(): Test(f"256 KiB writes through {name}", "MiB/s",
                          peer="tcp") for name in ("WireGuard", "IPsec")},
    **{f"rails_{verb}_{name}": Test(f"1 MiB {verb}s on {title}", "MiB/s",
                                    rivals=("one_rail",))
       for name, title in (("two", "2 rails"), ("four", "4 rails"),
                           ("unequal", "rails of 0.5 + 2 + 1"))
       for verb in ("write", "read")},
    "rails_lat": Test("8 B send latency on 4 rails", "us",
                      rivals=("one_rail",)),
    "rails_stall_down": Test("longest stall, a rail's carrier lost", "ms"),
    "rails_stall_silent": Test("longest stall, a rail silenced", "ms"),
    "rails_lossy": Test("1 MiB writes, 1% loss, 2 ms RTT", "MiB/s",
                        rivals=("plain",)),
    "rails_share_host": Test("beside TCP, queued in the host", "MiB/s"),
    "rails_share_network": Test("beside TCP, queued beyond it", "MiB/s"),
    **{f"gather_{size}_{count}": Test(
        f"many-to-one puts of {size} B, {count} to a doorbell", "thousand/s",
        rivals=("immediate",))
       for size, count in ((8, 64), (256, 64), (8, 1))},
    **{f"instructions_{count}": Test(f"injecting a put, {count} to a doorbell",
                                     "instructions", rivals=("post_send",))
       for count in (16, 1)},
    "mpi_barrier_2": Test("MPI_Barrier, 2 ranks", "us", rivals=OPEN_MPI),
    **{f"mpi_{kind}_{size}": Test(f"MPI_Bcast, {plot.size_name(size)}, {how}",
                                  "us", rivals=OPEN_MPI)
       for kind, how in (("rotating", "roots in turn"), ("stream", "one root"))
       for size in (8, 8192, 1048576)},
}
# The samples of these tests are named TEST:SIZE.
PLOTS = {
    "latency": Test("Send latency", "us"),
    "bandwidth": Test("Write bandwidth", "MiB/s"),
}
# What the machine does with no RDMA driver. A test's "limit" names one.
LIMITS = {
    "host_line": Test("one cache line on the host", "us"),
    "cache_line": Test("one cache line, one way", "us"),
    "system_call": Test("a bare system call", "us"),
    "copy": Test("1 MiB process_vm_readv", "MiB/s"),
    "mpi_shm_lat": Test("MPI over shared memory: 8 B", "us"),
    "mpi_shm_64k": Test("MPI over shared memory: 64 KiB", "MiB/s"),
    "mpi_shm_bw": Test("MPI over shared memory: 1 MiB", "MiB/s"),
    "loop_single": Test("nvme-loop", "IOPS"),
    "loop_batched": Test("nvme-loop in batches", "IOPS"),
    "udp_ping_pong": Test("UDP ping-pong, one way", "us"),
    "udp_stream": Test("UDP stream of 4 KiB datagrams", "MiB/s"),
    "udp_gso": Test("UDP stream with GSO", "MiB/s"),
    "udp_gso_narrow": Test("UDP stream with GSO, MTU 1500", "MiB/s"),
}


def parse(lines: Iterable[str]) -> tuple[dict[str, str], Samples]:
    about = {}
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for line in lines:
        subject, name, value = line.split()
        if subject == "about":
            about[name] = value
        else:
            scale = {**TESTS, **PLOTS, **LIMITS}[name.split(":")[0]].scale
            samples[name][subject].append(float(value) * scale)
    return about, samples


def summarise(test: Test, samples: dict[str, list[float]]) -> Result:
    medians = {who: median(values) for who, values in samples.items()}
    result: Result = {"title": test.title, "unit": test.unit,
                      "median": medians, "samples": samples}
    rivals = [who for who in test.rivals if who in medians]
    if rivals:
        result["times_better"], result["than"] = min(
            (test.times_better(medians["mu"], medians[who]), who)
            for who in rivals)
    modes = [who for who in ("manual", "auto") if who in medians]
    if modes and test.unit != "per message":
        result["times_mode"], result["mode"] = min(
            (test.times_better(medians["mu"], medians[who]), who)
            for who in modes)
    if test.peer and test.peer in medians:
        result["peer"] = test.peer
        result["times_peer"] = test.times_better(medians["mu"],
                                                 medians[test.peer])
    return result


def build(about: dict[str, str], samples: Samples) -> Result:
    def group(tests: dict[str, Test]) -> dict[str, Result]:
        return {name: summarise(test, samples[name])
                for name, test in tests.items() if name in samples}

    results, limits = group(TESTS), group(LIMITS)
    for name, result in results.items():
        limit = TESTS[name].limit
        if limit in limits:
            result["limit"] = limit
            result["of_limit"] = (result["median"]["mu"]
                                  / limits[limit]["median"]["machine"])
    sizes = {name: summarise(PLOTS[name.split(":")[0]], values)
             for name, values in samples.items() if ":" in name}
    return {"about": about, "emulated": about.get("accelerator") == "tcg",
            "results": results, "limits": limits, "sizes": sizes}


def draw_plots(report: Result, directory: Path) -> None:
    for name, test in PLOTS.items():
        lines: plot.Lines = defaultdict(dict)
        for key, result in report["sizes"].items():
            kind, size = key.split(":")
            for who, value in result["median"].items():
                if kind == name:
                    lines[who][int(size)] = value
        if lines:
            title = (f"{test.title} within a host ({test.unit}"
                     + (", emulated)" if report["emulated"] else ")"))
            (directory / f"{name}.svg").write_text(plot.draw(title, lines))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rows(results: list[Result], limits: Result) -> list[str]:
    subjects = list(dict.fromkeys(who for result in results
                                  for who in result["median"]))
    cells, notes = [["", *subjects]], [""]
    for result in results:
        cells.append([f"{result['title']} ({result['unit']})",
                      *(number(result["median"][who])
                        if who in result["median"] else "-"
                        for who in subjects)])
        note = []
        if "than" in result:
            note.append(f"mu is {result['times_better']:.1f}x "
                        f"as good as {result['than']}")
        if "mode" in result:
            note.append(f"{result['times_mode']:.2f}x "
                        f"as good as {result['mode']}")
        if "peer" in result:
            note.append(f"{result['times_peer']:.2f}x "
                        f"as good as {result['peer']}")
        if "limit" in result:
            note.append(f"{result['of_limit']:.2f}x "
                        f"{limits[result['limit']]['title']}")
        notes.append("; ".join(note))

    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["   ".join([row[0].ljust(widths[0]),
                        *map(str.rjust, row[1:], widths[1:]), note]).rstrip()
            for row, note in zip(cells, notes)]


def table(report: Result) -> str:
    results = [*report["results"].values()]
    results += [{**result, "title": f"{result['title']}, "
                 + plot.size_name(int(name.split(":")[1]))}
                for name, result in report["sizes"].items()]
    limits, about = report["limits"], report["about"]

    lines = []
    for _, group in groupby(results, lambda result: (
            "rxe" in result["median"], "auto" in result["median"],
            "tuned" in result["median"])):
        lines += [*rows(list(group), limits), ""]
    if limits:
        lines += ["The machine's limits:"]
        lines += [f"  {limit['title']}: {number(limit['median']['machine'])} "
                  f"{limit['unit']}" for limit in limits.values()] + [""]

    if about:
        lines += [f"Guests ran Linux {about['kernel']}, "
                  + ("emulated: trust the ratios, not the figures."
                     if report["emulated"] else "under KVM.")]
    rounds = min(len(values) for result in results
                 for values in result["samples"].values())
    lines += [f"Medians of {rounds} rounds." if rounds > 1 else "One run."]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=argparse.FileType())
    parser.add_argument("--json", metavar="FILE", help="also write JSON")
    parser.add_argument("--plots", metavar="DIR", type=Path,
                        help="draw figures against message size there")
    args = parser.parse_args()

    try:
        report = build(*parse(args.samples))
        text = table(report)
    except (KeyError, ValueError) as error:
        sys.exit(f"{args.samples.name}: samples are malformed or missing: "
                 f"{error!r}")
    print(text)
    if args.plots:
        draw_plots(report, args.plots)
    if args.json:
        with open(args.json, "w") as file:
            json.dump(report, file, indent=2)
            file.write("\n")


if __name__ == "__main__":
    main()
