#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Prints the manual's table of reasons.

Usage: reason_table.py include/uapi/rdma/mu-reasons.h
"""

import json
import re
import sys
from pathlib import Path

PREAMBLE = """\
.. SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
.. Do not edit: "make reason-table" generates this file from
   include/uapi/rdma/mu-reasons.h.
"""
HEADINGS = ["#", "Name", "Sender's status", "Meaning"]
WITHOUT_STATUS = {"DROPPED": "(dropped)", "NO_CQE": "(none)"}

STRING = r'"(?:[^"\\]|\\.)*"'
ENTRY = re.compile(
    rf"""(?P<number>\d+), \s* (?P<id>\w+), \s* "(?P<name>\w+)", \s*
    (?: (?:SENDER|BOTH) \( (?P<status>\w+) [^)]* \)
      | (?P<kind>DROPPED|NO_CQE) ), \s*
    (?: NULL | {STRING} ), \s* (?P<meaning>{STRING}) \)""", re.VERBOSE)


def read_rows(header: str) -> list[list[str]]:
    """Returns a row for each entry. Exits if an entry breaks a rule."""
    rows = []
    entries = header.replace("\\\n", "").split("\tX(")[1:]
    for number, text in enumerate(entries):
        entry = ENTRY.match(text)
        if not entry:
            sys.exit(f"The entry of reason {number} is malformed.")
        if int(entry["number"]) != number:
            sys.exit(f"{entry['id']} must have the number {number}.")
        if entry["name"] != entry["id"].lower():
            sys.exit(f"{entry['id']} must be named {entry['id'].lower()}.")
        rows.append([str(number), f"``{entry['name']}``",
                     entry["status"] or WITHOUT_STATUS[entry["kind"]],
                     json.loads(entry["meaning"])])
    return rows


def print_table(rows: list[list[str]]) -> None:
    """Prints a simple table of reStructuredText."""
    widths = [max(map(len, column)) for column in zip(HEADINGS, *rows)]
    rule = ["=" * width for width in widths]
    for row in [rule, HEADINGS, rule, *rows, rule]:
        print(" ".join(map(str.ljust, row, widths)).rstrip())


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rows = read_rows(Path(sys.argv[1]).read_text())
    print(PREAMBLE)
    # Reason 0 is success.
    print_table(rows[1:])


if __name__ == "__main__":
    main()
