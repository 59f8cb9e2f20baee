// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: protocol_test [-v] [TEXT]
 *
 * Runs the cases, or those with TEXT in their name, and prints TAP. -v lists every packet.
 */
#include "protocol.h"

#define MAX_CASES	512
/* Real seconds, after which a case is taken to loop. */
#define CASE_TIMEOUT	120

struct test_case {
	char name[128];
	enum format wire;
	void (*run)(void);
};

static struct test_case cases[MAX_CASES];
static unsigned int case_count;

/* With the default quarantine of 256 MiB, most of the time would go to page faults. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=4:allocator_release_to_os_interval_ms=-1";
}

void add_case(const char *file, const char *name, enum format wires, void (*run)(void))
{
	enum format wire;

	for (wire = STANDARD; wire <= EXTENDED; wire <<= 1) {
		struct test_case *new = &cases[case_count];

		if (!(wires & wire))
			continue;
		require(++case_count <= MAX_CASES);
		*new = (struct test_case){ .wire = wire, .run = run };
		snprintf(new->name, sizeof(new->name), "%.*s.%s%s", (int)strcspn(file, "."), file,
			 name, wires != BOTH_WIRES ? "" : wire == STANDARD ? ".standard" :
									     ".extended");
	}
}

void expect_range(const char *file, int line, const char *what, s64 value, s64 least, s64 most)
{
	if (value >= least && value <= most)
		return;

	dprintf(1, "# %s:%d: at %lld ns, %s is %lld, ", file, line, now(), what, value);
	if (least == most)
		dprintf(1, "not %lld\n", least);
	else if (value < least)
		dprintf(1, "below %lld\n", least);
	else
		dprintf(1, "above %lld\n", most);
	_exit(1);
}

void expect_value(const char *file, int line, const char *what, s64 value, s64 expected)
{
	expect_range(file, line, what, value, expected, expected);
}

static bool passes(const struct test_case *test)
{
	int status, pid = fork();

	require(pid >= 0);
	if (!pid) {
		alarm(CASE_TIMEOUT);
		setup.extended = test->wire == EXTENDED;
		test->run();
		stop();
		/* Unlike _exit(), exit() has ASan look for leaks. */
		exit(0);
	}
	require(waitpid(pid, &status, 0) == pid);
	return !status;
}

int main(int argc, char **argv)
{
	unsigned int i, count = 0, failed = 0;
	const char *text;

	trace_packets = argc > 1 && !strcmp(argv[1], "-v");
	text = argv[1 + trace_packets] ?: "";

	dprintf(1, "TAP version 13\n");
	for (i = 0; i < case_count; i++) {
		bool ok;

		if (!strstr(cases[i].name, text))
			continue;
		ok = passes(&cases[i]);
		failed += !ok;
		dprintf(1, "%s %u %s\n", ok ? "ok" : "not ok", ++count, cases[i].name);
	}
	dprintf(1, "1..%u\n", count);
	return failed || !count;
}
