#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turns the samples that "measure" prints into a table, and into JSON."""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from statistics import median
from typing import Any, Iterable, Optional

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

    @property
    def lower_is_better(self) -> bool:
        return self.unit == "us"


TESTS = {
    "rc_pingpong": Test("ibv_rc_pingpong, 4 KiB round trip", "us"),
    "fi_pingpong": Test("fi_pingpong, 1 KiB one way", "us"),
    "send_lat": Test("8 B send latency", "us", limit="system_call"),
    "write_lat": Test("8 B write latency", "us", limit="system_call"),
    "read_lat": Test("8 B read latency", "us", limit="system_call"),
    "write_rate": Test("8 B writes", "thousand/s", scale=1000),
    "write_bw": Test("1 MiB writes", "MiB/s", limit="copy"),
    "mpi_ofi_lat": Test("MPI over libfabric: 8 B", "us", limit="mpi_shm_lat"),
    "mpi_ucx_lat": Test("MPI over UCX: 8 B", "us", limit="mpi_shm_lat"),
    "mpi_ofi_bw": Test("MPI over libfabric: 1 MiB", "MiB/s",
                       limit="mpi_shm_bw"),
    "mpi_ucx_bw": Test("MPI over UCX: 1 MiB", "MiB/s", limit="mpi_shm_bw"),
    "nvme_single": Test("NVMe: 4 KiB reads", "IOPS", limit="loop_single"),
    "nvme_batched": Test("the same in batches", "IOPS", limit="loop_batched"),
    # Between hosts the rival is the one that speaks the same protocol.
    "wire_send_lat": Test("two guests: 8 B send latency", "us",
                          limit="udp_ping_pong", rivals=("rxe",)),
    "wire_write_bw": Test("two guests: 1 MiB writes", "MiB/s",
                          limit="udp_stream", rivals=("rxe",)),
    "wire_loss_0.1": Test("the same at 0.1% loss", "MiB/s", rivals=("rxe",)),
    "wire_loss_1": Test("the same at 1% loss", "MiB/s", rivals=("rxe",)),
}
LIMITS = {
    "cache_line": Test("one cache line, one way", "us"),
    "system_call": Test("a bare system call", "us"),
    "copy": Test("1 MiB process_vm_readv", "MiB/s"),
    "mpi_shm_lat": Test("MPI over shared memory: 8 B", "us"),
    "mpi_shm_bw": Test("MPI over shared memory: 1 MiB", "MiB/s"),
    "loop_single": Test("nvme-loop", "IOPS"),
    "loop_batched": Test("nvme-loop in batches", "IOPS"),
    "udp_ping_pong": Test("UDP ping-pong, one way", "us"),
    "udp_stream": Test("UDP stream of 4 KiB datagrams", "MiB/s"),
}


def parse(lines: Iterable[str]) -> tuple[dict[str, str], Samples]:
    about = {}
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for line in lines:
        subject, name, value = line.split()
        if subject == "about":
            about[name] = value
        else:
            scale = {**TESTS, **LIMITS}[name].scale
            samples[name][subject].append(float(value) * scale)
    return about, samples


def summarise(test: Test, samples: dict[str, list[float]]) -> Result:
    medians = {who: median(values) for who, values in samples.items()}
    result: Result = {"title": test.title, "unit": test.unit,
                      "median": medians, "samples": samples}
    rivals = [who for who in test.rivals if who in medians]
    if rivals:
        ratios = {who: medians[who] / medians["mu"] if test.lower_is_better
                  else medians["mu"] / medians[who] for who in rivals}
        result["times_better"], result["than"] = min(
            (ratio, who) for who, ratio in ratios.items())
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
    return {"about": about, "emulated": about["accelerator"] == "tcg",
            "results": results, "limits": limits}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(report: Result) -> str:
    results, limits = report["results"], report["limits"]
    drivers = list(dict.fromkeys(who for result in results.values()
                                 for who in result["median"]))
    rows = [["", *drivers, "mu is better"]]
    notes = [""]
    for result in results.values():
        rows.append([f"{result['title']} ({result['unit']})",
                     *(number(result["median"][who])
                       if who in result["median"] else "-" for who in drivers),
                     f"{result['times_better']:.1f}x {result['than']}"])
        notes.append(f"{result['of_limit']:.2f}x "
                     f"{limits[result['limit']]['title']}"
                     if "limit" in result else "")

    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = []
    for row, note in zip(rows, notes):
        cells = [cell.rjust(width) for cell, width in zip(row, widths)]
        cells[0] = row[0].ljust(widths[0])
        lines.append("   ".join([*cells, note]).rstrip())

    if limits:
        lines += ["", "The machine's limits:"]
        lines += [f"  {limit['title']}: {number(limit['median']['machine'])} "
                  f"{limit['unit']}" for limit in limits.values()]

    about = report["about"]
    rounds = min(len(values) for result in results.values()
                 for values in result["samples"].values())
    lines += ["", f"Linux {about['kernel']}, "
              + ("emulated: trust the ratios, not the figures. "
                 if report["emulated"] else "under KVM. ")
              + (f"Medians of {rounds} rounds." if rounds > 1 else "One run.")]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=argparse.FileType())
    parser.add_argument("--json", metavar="FILE", help="also write JSON")
    args = parser.parse_args()

    try:
        report = build(*parse(args.samples))
        text = table(report)
    except (KeyError, ValueError) as error:
        sys.exit(f"{args.samples.name}: samples are malformed or missing: "
                 f"{error!r}")
    print(text)
    if args.json:
        with open(args.json, "w") as file:
            json.dump(report, file, indent=2)
            file.write("\n")


if __name__ == "__main__":
    main()
