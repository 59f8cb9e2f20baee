# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: rds_check.py ADDRESS

Sends datagrams each way between two RDS sockets on that address, and
checks every byte.
"""
import os
import socket
import sys

# RDS cuts a datagram into fragments of 4096 bytes.
SIZES = (1, 63, 4095, 4096, 4097, 20000, 100000)
ROUNDS = 10


def bound(address: str) -> socket.socket:
    end = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    end.bind((address, 0))
    return end


def main() -> None:
    ends = bound(sys.argv[1]), bound(sys.argv[1])
    for sender, receiver in (ends, ends[::-1]) * ROUNDS:
        datagrams = [os.urandom(size) for size in SIZES]
        for datagram in datagrams:
            sender.sendto(datagram, receiver.getsockname())
        for datagram in datagrams:
            if receiver.recv(max(SIZES) + 1) != datagram:
                sys.exit(f"a datagram of {len(datagram)} bytes has changed")


if __name__ == "__main__":
    main()
