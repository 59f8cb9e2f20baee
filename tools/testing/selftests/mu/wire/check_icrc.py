# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: check_icrc.py CAPTURE ADDRESS

Has scapy compute the ICRC of each RoCEv2 packet that ADDRESS sent.
"""

import sys

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.utils import PcapReader

checked = padded = 0
for frame in PcapReader(sys.argv[1]):
    if IP not in frame or frame[IP].src != sys.argv[2]:
        continue
    if frame[UDP].dport != 4791:
        continue
    sent = bytes(frame[IP])
    frame[BTH].icrc = None
    assert bytes(frame[IP]) == sent, f"wrong ICRC: {frame!r}"

    pad = frame[BTH].padcount
    assert len(sent) % 4 == 0 and not any(sent[-4 - pad:-4]), "bad padding"
    checked += 1
    padded += pad > 0

assert checked > 500 and padded > 20, f"{checked} packets, {padded} padded"
