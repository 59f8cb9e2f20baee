// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints a stack. Lines of source come from addr2line, and a frame without them gets an offset. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stack.h"

#define MU_INLINED " (inlined by) "

/* Consecutive frames in one program or library. */
struct mu_frames {
	const struct link_map *map;
	char *const *pcs;
	unsigned int count;
	char offsets[MU_STACK_FRAMES][2 * sizeof(long) + 3];
};

static const struct link_map *mu_map_of(const void *pc)
{
	struct link_map *map = NULL;
	Dl_info info;

	dladdr1(pc, &info, (void **)&map, RTLD_DL_LINKMAP);
	return map;
}

/* Returns addr2line's output, which is empty if it cannot be run, or NULL. */
static FILE *mu_addr2line(struct mu_frames *frames, pid_t *child)
{
	char self[32], *argv[MU_STACK_FRAMES + 5] = { "addr2line", "-Cfips", "-e", self };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	snprintf(self, sizeof(self), "/proc/%d/exe", getpid());
	if (*frames->map->l_name)
		argv[3] = frames->map->l_name;
	for (unsigned int i = 0; i < frames->count; i++)
		argv[4 + i] = frames->offsets[i];

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	/* With no environment, it neither preloads the program's libraries nor asks a server. */
	if (posix_spawnp(child, argv[0], &actions, NULL, argv, (char *[]){ NULL }))
		*child = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

/* @function is addr2line's guess, or NULL. In a stripped library, that is any nearby symbol. */
static void mu_frame_print_bare(FILE *out, const struct mu_frames *frames, unsigned int i,
				const char *function)
{
	const char *library = frames->map->l_name;
	Dl_info info;

	if (*library)
		function = dladdr(frames->pcs[i] - 1, &info) ? info.dli_sname : NULL;
	fprintf(out, "      %s%s%s+%s\n", function ?: "", function ? " in " : "",
		basename(*library ? library : program_invocation_name), frames->offsets[i]);
}

/* Returns true after main(), beyond which no frame is of interest. */
static bool mu_frames_print(FILE *out, struct mu_frames *frames)
{
	unsigned int done = 0;
	bool ended = false;
	char line[1024];
	pid_t child = 0;
	FILE *in = mu_addr2line(frames, &child);

	while (in && fgets(line, sizeof(line), in)) {
		bool inlined = done && !strncmp(line, MU_INLINED, strlen(MU_INLINED));
		char *function = line + (inlined ? strlen(MU_INLINED) : 0);
		char *place = strstr(function, " at ");

		if (ended || (!inlined && done++ >= frames->count))
			continue;
		if (place) {
			*place = '\0';
			place += strlen(" at ");
			*(strstr(place, " (discriminator") ?: strchrnul(place, '\n')) = '\0';
		}
		ended = !strcmp(function, "main");
		if (!place || strchr(place, '?'))
			mu_frame_print_bare(out, frames, done - 1,
					    place && *function != '?' ? function : NULL);
		/* The line within an inline function of verbs.h would help nobody. */
		else if (!strncmp(function, "ibv_", strlen("ibv_")))
			fprintf(out, "      %s\n", function);
		else
			fprintf(out, "      %s at %s\n", function, place);
	}
	while (!ended && done < frames->count)
		mu_frame_print_bare(out, frames, done++, NULL);

	if (in)
		fclose(in);
	if (child)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return ended;
}

void mu_stack_print(FILE *out, const struct mu_stack *stack)
{
	const struct link_map *provider = mu_map_of(mu_stack_print), *libc = mu_map_of(stdin);
	unsigned int i = 0;

	while (i < stack->depth) {
		struct mu_frames frames = { mu_map_of(stack->pcs[i]), .pcs = &stack->pcs[i] };

		/* A return address may belong to the next line, so the byte before it is named. */
		for (; i < stack->depth && mu_map_of(stack->pcs[i]) == frames.map; i++)
			snprintf(frames.offsets[frames.count++], sizeof(*frames.offsets), "%#lx",
				 (unsigned long)stack->pcs[i] - 1 - (frames.map ? frames.map->l_addr : 0));
		if (frames.map && frames.map != provider && frames.map != libc &&
		    mu_frames_print(out, &frames))
			return;
	}
}
