# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: netem.py NETDEV SEED

Makes NETDEV lose, duplicate, damage, reorder and delay packets. Debian 12's tc
cannot seed netem, so this speaks to the kernel itself. Linux 6.1 ignores the
seed.
"""

import os
import socket
import struct
import sys

RTM_NEWQDISC, TCA_KIND, TCA_OPTIONS = 36, 1, 2
REQUEST_ACK_CREATE = 0x405
REORDER, CORRUPT, LATENCY, JITTER, SEED = 3, 4, 10, 11, 14
ROOT = 0xFFFFFFFF


def attribute(kind, data):
    padding = bytes(-len(data) % 4)
    return struct.pack("HH", 4 + len(data), kind) + data + padding


def percent(value):
    return (2**32 - 1) * value // 100


# Latency, limit, loss, reordering gap, duplication, jitter.
options = struct.pack("6I", 0, 1000, percent(5), 1, percent(5), 0)
options += attribute(REORDER, struct.pack("II", percent(5), 0))
options += attribute(CORRUPT, struct.pack("II", percent(2), 0))
options += attribute(LATENCY, struct.pack("q", 1_000_000))
options += attribute(JITTER, struct.pack("q", 300_000))
options += attribute(SEED, struct.pack("Q", int(sys.argv[2])))

body = struct.pack("BiIII", 0, socket.if_nametoindex(sys.argv[1]), 0, ROOT, 0)
body += attribute(TCA_KIND, b"netem\0") + attribute(TCA_OPTIONS, options)
header = struct.pack("IHHII", 16 + len(body), RTM_NEWQDISC,
                     REQUEST_ACK_CREATE, 0, 0)

with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as route:
    route.send(header + body)
    error, = struct.unpack_from("i", route.recv(4096), 16)
if error:
    sys.exit(f"netem: {os.strerror(-error)}")
