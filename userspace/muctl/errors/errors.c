// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "errors", which lists a device's error log, or follows it by polling. */
#include <string.h>

#include "base/output.h"
#include "choice.h"
#include "command.h"
#include "errors/log.h"

#define ROUND_MS	200
/* A record that only counts repeats is printed again after this many rounds. */
#define REPEAT_ROUNDS	10

struct listing {
	const char *device;
	bool condensed;
	uint64_t round;
	struct errors errors;
};

static bool is_of_same_kind(const struct error *a, const struct error *b)
{
	return a->qpn == b->qpn && !owner_compare(&a->owner, &b->owner) &&
	       !strcmp(a->name, b->name);
}

/* A new record waits for one round, in which its wr_id and its other end's record can arrive. */
static void schedule(struct error *error, const struct errors *before, uint64_t round)
{
	error->due = round + 1;
	for (size_t i = 0; i < before->count; i++) {
		const struct error *old = &before->items[i];

		if (!is_of_same_kind(old, error))
			continue;
		if (old->time == error->time && old->times == error->times) {
			error->printed = old->printed;
			error->due = old->due;
			return;
		}
		if (old->status < 0 && error->status < 0 && old->times < error->times)
			error->due = old->due + (old->printed ? REPEAT_ROUNDS : 0);
	}
}

static void refresh(struct listing *listing)
{
	struct errors now = errors_read(listing->device);

	if (listing->condensed)
		errors_condense(&now, listing->device);
	for (size_t i = 0; listing->round && i < now.count; i++)
		schedule(&now.items[i], &listing->errors, listing->round);
	free(listing->errors.items);
	listing->errors = now;
}

static void mark_printed(struct error *error, uint64_t round)
{
	error->printed = true;
	error->due = round;
}

/* A sender's record stands for its target's too. */
static void print_due(struct listing *listing)
{
	for (size_t i = 0; i < listing->errors.count; i++) {
		struct error *error = &listing->errors.items[i];
		const struct error *news = error->printed ? error->target : error;

		if (error->routine || error->sender || !news || news->printed ||
		    news->due > listing->round)
			continue;
		if (output_json)
			error_put(error, listing->device);
		else
			error_print(error, &listing->errors);
		mark_printed(error, listing->round);
		if (error->target)
			mark_printed(error->target, listing->round);
	}
}

static _Noreturn void follow(struct listing *listing)
{
	for (;;) {
		print_due(listing);
		output_flush();
		clock_sleep(ROUND_MS);
		listing->round++;
		refresh(listing);
	}
}

static void note_hidden(const struct errors *errors)
{
	size_t hidden = 0;

	for (size_t i = 0; i < errors->count; i++)
		hidden += errors->items[i].routine;
	if (hidden)
		output_note("%zu routine record%s of late or lost packets hidden; --all lists %s",
			    hidden, hidden > 1 ? "s" : "", hidden > 1 ? "them" : "it");
}

static int list_errors(const struct call *call)
{
	struct listing listing = {
		.device = choose_device(call->args[0]),
		.condensed = !output_json && !call->options[OPTION_ALL],
	};

	refresh(&listing);
	if (call->options[OPTION_FOLLOW])
		follow(&listing);

	list_begin();
	print_due(&listing);
	list_end();
	note_hidden(&listing.errors);
	free(listing.errors.items);
	return EXIT_SUCCESS;
}

const struct command errors_command = {
	.name = "errors",
	.arguments = "[DEV] [--all] [--follow]",
	.summary = "say why recent requests failed and packets were dropped",
	.help = "The oldest comes first. Each has a line with the time, the process, the QP, the\n"
		"reason and the completion's status, and below it the wr_id and a sentence. Only\n"
		"an administrator sees those of other users.\n"
		"\n"
		"  -a, --all     list every record, as JSON does: each end's record of a fault,\n"
		"                and the late or lost packets that recovery has repaired\n"
		"  -f, --follow  go on to print new records as they come, until ^C\n",
	.max = 1,
	.options = 1 << OPTION_ALL | 1 << OPTION_FOLLOW,
	.run = list_errors,
};
