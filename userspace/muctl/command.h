/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* muctl's commands. Each is defined in the file that implements it. */
#ifndef MUCTL_COMMAND_H
#define MUCTL_COMMAND_H

/* The options that only some commands have. */
enum command_option {
	OPTION_INTERVAL,
	OPTION_COUNT,
	OPTION_TIMEOUT,
	OPTION_ALL,
	OPTION_FOLLOW,
	OPTION_EXTENDED,
	COMMAND_OPTIONS
};

struct call {
	char **args;				/* NULL-terminated */
	char **after_dashes;			/* the words that followed "--", or NULL */
	const char *options[COMMAND_OPTIONS];	/* NULL if not given; "" if it takes no value */
};

struct command {
	const char *name;
	const char *arguments;	/* a line for each form */
	const char *summary;
	const char *help;
	int min, max;	/* the number of arguments */
	unsigned int options;	/* a bit for each enum command_option that it takes */
	/* Returns the exit status. */
	int (*run)(const struct call *call);
};

extern const struct command up_command, down_command, doctor_command;
extern const struct command show_command, stats_command, set_command;
extern const struct command rail_add_command, rail_del_command, rail_show_command;
extern const struct command errors_command, top_command, fault_command, capture_command;

#endif /* MUCTL_COMMAND_H */
