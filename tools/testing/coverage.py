#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Adds up the module's line coverage over the guests of a run."""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Iterator

DRIVER = "drivers/infiniband/sw/mu/"
LEAST_PERCENT = 90


def counts_of(archive: Path) -> Iterator[tuple[str, int, int]]:
    """Gives each file, line and count that one guest has sent."""
    with tarfile.open(archive) as tar, tempfile.TemporaryDirectory() as room:
        for member in tar:
            data = tar.extractfile(member) if member.isfile() else None
            if not data:
                continue
            # Its name is where it would be beside its object.
            built = Path("/", member.name)
            copy = Path(room, str(member.offset) + ".gcda")
            copy.write_bytes(data.read())
            copy.with_suffix(".gcno").symlink_to(built.with_suffix(".gcno"))

        said = subprocess.run(
            ["gcov", "--json-format", "--stdout", *Path(room).glob("*.gcda")],
            check=True, capture_output=True, text=True).stdout
    for report in said.splitlines():
        for file in json.loads(report)["files"]:
            _, ours, name = file["file"].partition(DRIVER)
            for line in file["lines"] if ours else ():
                yield name, line["line_number"], line["count"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="of the guests' archives")
    args = parser.parse_args()

    files: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for archive in args.directory.glob("*.tar"):
        for name, number, count in counts_of(archive):
            files[name][number] |= count > 0
    if not files:
        sys.exit(f"{args.directory} has no counts")

    for name, lines in sorted(files.items()):
        missed = sorted(number for number, run in lines.items() if not run)
        if missed:
            print(f"{name}: not run:", *missed)
    total = sum(map(len, files.values()))
    run = sum(sum(lines.values()) for lines in files.values())
    print(f"{run} of {total} lines were run: {100 * run / total:.1f}%")
    if 100 * run < LEAST_PERCENT * total:
        sys.exit(f"that is less than {LEAST_PERCENT}%")


if __name__ == "__main__":
    main()
