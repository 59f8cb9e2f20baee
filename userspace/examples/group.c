// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each member in turn greets the others. Start one for each rank:
 *
 *   cc -o group group.c $(pkg-config --cflags --libs libmudv)
 *   for rank in 0 1 2; do ./group demo $rank 3 & done
 *
 * On several hosts, add the address of one of them, and put the same secret of 16
 * characters in GROUP_KEY.
 */
#include <stdio.h>
#include <stdlib.h>
#include <infiniband/mudv.h>

static int greet(struct mudv_group *group, uint32_t rank, uint32_t size)
{
	int err = 0;

	for (uint32_t root = 0; root < size && !err; root++) {
		char line[32] = "";

		if (rank == root)
			snprintf(line, sizeof(line), "hello from %u", rank);
		err = mudv_broadcast(group, line, sizeof(line), root);
		if (!err)
			printf("%u heard: %s\n", rank, line);
	}
	return err ?: mudv_barrier(group);
}

int main(int argc, char **argv)
{
	struct mudv_group_attr attr = { .timeout_ms = 30000 };
	const char *key = getenv("GROUP_KEY") ?: "";
	struct mudv_group *group;
	int err;

	if (argc != 4 && argc != 5) {
		fprintf(stderr, "Usage: %s NAME RANK SIZE [ADDRESS]\n", argv[0]);
		return 2;
	}
	attr.name = argv[1];
	attr.rank = strtoul(argv[2], NULL, 10);
	attr.size = strtoul(argv[3], NULL, 10);
	attr.address = argv[4];
	memcpy(attr.key, key, strnlen(key, sizeof(attr.key)));

	group = mudv_group_join(&attr, sizeof(attr));
	err = group ? greet(group, attr.rank, attr.size) : errno;
	mudv_group_leave(group);
	if (err)
		fprintf(stderr, "%s: %s\n", argv[0], strerror(err));
	return !!err;
}
