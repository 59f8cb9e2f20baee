#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# RDS sockets over rds_rdma. qperf checks no data, so rds_check.py does.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

# qperf's server names a TCP port before it listens there. On the guest's one CPU, a real-time
# priority keeps the client from running in between.
qperf_measures() {
	recipe rds 'OPTIONS=-t 1 quit'
	runs 100 pair_with chrt -f 1 qperf -- "${RECIPE[@]}" | tee /tmp/qperf
	[ "$(grep -cE '^ +(latency|bw) += +[0-9.,]*[1-9]' /tmp/qperf)" -eq 2 ]
}

check "RDS's recipe" qperf_measures
check "RDS delivers each byte" moves served_bytes 2000000 \
	timeout "$PAIR_TIMEOUT" /usr/bin/python3 "$(dirname "$0")/rds_check.py" "$ADDRESS"
finish
