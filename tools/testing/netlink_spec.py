#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Checks the netlink spec against the kernel's schema and the C header.

Usage: netlink_spec.py LINUX_TREE SPEC HEADER

The kernel's ynl-gen-c.py cannot write the header: it takes only a spec under
another licence, and would rename the constants. Nor can it write the ops table
for Linux 6.1, where it supports neither a dump-only command nor ->start().
"""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

# Maps "NAME" of a macro, or "enum_name.NAME" of an enumerator, to its value.
Symbols = dict[str, int | str]


def c_name(name: str) -> str:
    return name.replace("-", "_")


def enum_symbols(enum: Any, values: dict[str, int]) -> Symbols:
    """Names the values of a definition, an attribute set or the operations."""
    return {c_name(enum["enum-name"]) + "." +
            c_name(enum["name-prefix"] + name).upper(): value
            for name, value in values.items()}


def spec_symbols(family: Any) -> Symbols:
    symbols: Symbols = {
        c_name(family["c-family-name"]).upper(): family.name,
        c_name(family["c-version-name"]).upper(): family["version"],
    }
    for name, const in family.consts.items():
        if const["type"] == "const":
            symbols["MU_" + c_name(name).upper()] = const["value"]
        else:
            symbols |= enum_symbols(const, {
                name: entry.value for name, entry in const.entries.items()})
    for attrs in family.attr_sets.values():
        values = {name: attr.value for name, attr in attrs.items()}
        symbols |= enum_symbols(attrs.yaml, {
            "unspec": 0, "max": max(values.values()), **values})
    values = {name: op.value for name, op in family.msgs.items()}
    return symbols | enum_symbols(family["operations"],
                                  {"unspec": 0, **values})


def header_symbols(header: str) -> Symbols:
    """Omits __*_COUNT, which only serves to compute *_MAX."""
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    symbols: Symbols = {
        name: text.strip('"') if '"' in text else int(text.rstrip("U"), 0)
        for name, text in re.findall(r"#define (\w+)[ \t]+(\S+)", header)}

    for enum, body in re.findall(r"enum (\w+) \{(.*?)\}", header, re.DOTALL):
        values: dict[str, int] = {}
        value = -1
        for name, given in re.findall(r"(\w+)(?: = ([^,\n]+))?", body):
            if given.endswith(" - 1"):
                value = values[given.removesuffix(" - 1")] - 1
            else:
                value = int(given, 0) if given else value + 1
            values[name] = value
            if not name.startswith("__"):
                symbols[f"{enum}.{name}"] = value
    return symbols


def undocumented(family: Any) -> list[str]:
    items = list(family.msgs.values())
    for attrs in family.attr_sets.values():
        items += attrs.attrs.values()
    return [item.name for item in items if "doc" not in item]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    linux, spec, header = sys.argv[1:]

    # YNL's parser validates the spec, and numbers it as a client would.
    sys.path.insert(0, f"{linux}/tools/net/ynl/lib")
    family = importlib.import_module("nlspec").SpecFamily(
        spec, f"{linux}/Documentation/netlink/genetlink-legacy.yaml")

    in_spec = spec_symbols(family)
    in_header = header_symbols(Path(header).read_text())
    errors = [f"{name} is {in_spec.get(name, 'missing')} in {spec}, "
              f"but {in_header.get(name, 'missing')} in {header}"
              for name in in_spec | in_header
              if in_spec.get(name) != in_header.get(name)]
    errors += [f"{name} has no doc in {spec}" for name in undocumented(family)]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
