// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* muctl, Soft-MU's admin tool. This file parses the command line and runs a command. */
#include <ctype.h>
#include <getopt.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/output.h"
#include "base/parse.h"
#include "base/util.h"
#include "command.h"

static const struct command *const commands[] = {
	&up_command, &down_command, &doctor_command,
	&show_command, &stats_command, &errors_command, &top_command, &set_command,
	&rail_add_command, &rail_del_command, &rail_show_command, &fault_command, &capture_command,
};

/* getopt returns this plus the enum command_option, which is above every character. */
#define LONG_ONLY	0x100
#define SHORT_OPTIONS	":afjhV"

static const struct option options[] = {
	[OPTION_INTERVAL] = { "interval", required_argument, NULL, LONG_ONLY + OPTION_INTERVAL },
	[OPTION_COUNT] = { "count", required_argument, NULL, LONG_ONLY + OPTION_COUNT },
	[OPTION_TIMEOUT] = { "timeout", required_argument, NULL, LONG_ONLY + OPTION_TIMEOUT },
	[OPTION_ALL] = { "all", no_argument, NULL, 'a' },
	[OPTION_FOLLOW] = { "follow", no_argument, NULL, 'f' },
	[OPTION_EXTENDED] = { "extended", no_argument, NULL, LONG_ONLY + OPTION_EXTENDED },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static void print_overview(FILE *file)
{
	fputs("Usage: muctl [--json] COMMAND [ARGUMENT]...\n\n", file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "  -j, --json     print JSON\n"
	      "  -h, --help     print this, or a command's own help\n"
	      "  -V, --version  print the version\n"
	      "\n"
	      "DEV may be left out if there is only one device.\n"
	      "The exit status is 0, or 1 after a failure, or 2 after wrong usage.\n"
	      "\"muctl help COMMAND\" explains a command, and \"man muctl\" has the rest.\n", file);
}

static void print_usage(FILE *file, const struct command *command)
{
	const char *form = command->arguments, *lead = "Usage:";

	do {
		int length = (int)strcspn(form, "\n");

		fprintf(file, "%6s muctl %s%s%.*s\n", lead, command->name, length ? " " : "",
			length, form);
		form += length;
		lead = "";
	} while (*form++);
}

static bool begins_with(const struct command *command, const char *word)
{
	size_t length = strcspn(command->name, " ");

	return strlen(word) == length && !strncasecmp(word, command->name, length);
}

/* Returns the command that *@words begins with, and advances *@words past its name. */
static const struct command *find_command(char ***words)
{
	char **word = *words;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *second = strchr(commands[i]->name, ' ');

		if (begins_with(commands[i], word[0]) &&
		    (!second || (word[1] && !strcasecmp(word[1], second + 1)))) {
			*words += second ? 2 : 1;
			return commands[i];
		}
	}
	return NULL;
}

static void print_help(const struct command *command)
{
	print_usage(stdout, command);
	printf("\n%c%s.\n%s", toupper(*command->summary), command->summary + 1, command->help);
}

/* Handles a @word that is not a whole command. It may begin several, as "rail" does. */
static int explain_word(const char *word, bool help)
{
	int found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!begins_with(commands[i], word))
			continue;
		if (help && found)
			putchar('\n');
		if (help)
			print_help(commands[i]);
		else
			print_usage(stderr, commands[i]);
		found++;
	}
	if (!found)
		die(EXIT_USAGE, "there is no command \"%s\"; try --help", word);
	return help ? EXIT_SUCCESS : EXIT_USAGE;
}

static int run(const struct command *command, const struct call *call)
{
	int count = 0;

	for (int option = 0; option < COMMAND_OPTIONS; option++)
		if (call->options[option] && !(command->options & 1U << option))
			die(EXIT_USAGE, "%s has no option --%s", command->name,
			    options[option].name);

	while (call->args[count])
		count++;
	if (count < command->min || count > command->max) {
		complain("too %s arguments", count < command->min ? "few" : "many");
		print_usage(stderr, command);
		return EXIT_USAGE;
	}
	return command->run(call);
}

/* getopt's own error messages would print the word unescaped. */
static void refuse_option(int result, const char *word)
{
	if (result == ':')
		die(EXIT_USAGE, "%s needs a value", word);
	if (optopt && optopt < LONG_ONLY && !strchr(&SHORT_OPTIONS[1], optopt))
		die(EXIT_USAGE, "there is no option -%c; try --help", optopt);
	die(EXIT_USAGE, "there is no option %s; try --help", word);
}

/* @next is the word after the option and its value, or NULL. */
static void take_option(struct call *call, int result, const char *next)
{
	int option = 0;
	char name[16];

	while (options[option].val != result)
		option++;
	call->options[option] = optarg ?: "";

	/* The unit of "--interval 500 ms" would pass for DEV. A lone letter may well be a name. */
	if ((option == OPTION_INTERVAL || option == OPTION_TIMEOUT) && next &&
	    (strlen(next) > 1 || *next == 's')) {
		snprintf(name, sizeof(name), "--%s", options[option].name);
		refuse_detached_unit(name, call->options[option], next, MU_DURATION);
	}
}

static int dispatch(int argc, char **argv)
{
	const struct command *command;
	struct call call = {};
	bool help = false;
	int option;

	/* getopt reorders the words before the first "--", and leaves the rest in their places. */
	for (int i = 1; i < argc && !call.after_dashes; i++)
		if (!strcmp(argv[i], "--"))
			call.after_dashes = argv + i + 1;

	while ((option = getopt_long(argc, argv, SHORT_OPTIONS, options, NULL)) != -1) {
		if (option == 'V') {
			puts("muctl (Soft-MU) " MU_VERSION);
			return EXIT_SUCCESS;
		}
		if (option == 'j')
			output_json = true;
		else if (option == 'h')
			help = true;
		else if (option == ':' || option == '?')
			refuse_option(option, argv[optind - 1]);
		else
			take_option(&call, option, argv[optind]);
	}
	for (; optind < argc && !strcasecmp(argv[optind], "help"); optind++)
		help = true;
	if (optind >= argc) {
		print_overview(help ? stdout : stderr);
		return help ? EXIT_SUCCESS : EXIT_USAGE;
	}

	call.args = argv + optind;
	command = find_command(&call.args);
	if (!command)
		return explain_word(argv[optind], help);
	if (!help)
		return run(command, &call);
	print_help(command);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status;

	/* muctl loads the providers that the environment names, and runs modprobe. */
	if (getauxval(AT_SECURE))
		die(EXIT_FAILURE, "this program must not be set-user-ID, or have file capabilities");

	status = dispatch(argc, argv);
	output_flush();
	return status;
}
