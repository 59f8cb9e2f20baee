// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reads the settings when a device is opened. A set-user-ID program ignores them, because they
 * write files and show addresses.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "faults.h"
#include "settings.h"
#include "units.h"

#define MU_FAULT_WORDS 16

/* Returns NULL if the variable is unset or empty. */
static const char *mu_setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

/* @words ends with NULL. */
static bool mu_is_one_of(const char *value, const char *const *words)
{
	while (*words && strcasecmp(value, *words) != 0)
		words++;
	return *words;
}

#define MU_IS(value, ...) mu_is_one_of(value, (const char *const []){ __VA_ARGS__, NULL })

static bool mu_is_off(const char *value)
{
	return MU_IS(value, "0", "off", "no", "false");
}

static bool mu_is_on(const char *value)
{
	return MU_IS(value, "1", "on", "yes", "true");
}

static int mu_refuse_setting(const char *name, const char *wanted)
{
	fprintf(stderr, "libmu: %s is %s, not \"%s\"\n", name, wanted, mu_setting(name));
	return EINVAL;
}

static int mu_read_check(struct mu_settings *settings)
{
	const char *check = mu_setting("MU_CHECK") ?: "0", *seed = mu_setting("MU_SEED") ?: "1";

	if (mu_is_on(check))
		settings->check = MU_CHECK_ON;
	else if (MU_IS(check, "abort"))
		settings->check = MU_CHECK_ABORT;
	else if (!mu_is_off(check))
		return mu_refuse_setting("MU_CHECK", "1, abort or 0");

	settings->ignore = mu_setting("MU_CHECK_IGNORE") ?: "";
	if (settings->check && !mu_parse_number(seed, 0, UINT32_MAX, &settings->seed))
		return mu_refuse_setting("MU_SEED", "a whole number below 2^32");
	return 0;
}

static int mu_read_link(struct mu_settings *settings)
{
	const char *link = mu_setting("MU_LINK") ?: "ethernet";

	settings->infiniband = MU_IS(link, "infiniband", "ib");
	if (!settings->infiniband && !MU_IS(link, "ethernet", "eth", "roce"))
		return mu_refuse_setting("MU_LINK", "infiniband or ethernet");
	return 0;
}

static int mu_read_helpers(struct mu_settings *settings)
{
	const char *helpers = mu_setting("MU_HELPERS");

	if (!helpers)
		return 0;
	if (!mu_is_on(helpers) && !mu_is_off(helpers))
		return mu_refuse_setting("MU_HELPERS", "on or off");
	settings->helpers = mu_is_on(helpers) ? MU_HELPERS_ON : MU_HELPERS_OFF;
	return 0;
}

static int mu_read_mailbox(struct mu_settings *settings)
{
	const char *mailbox = mu_setting("MU_MAILBOX") ?: "on";

	if (mu_is_off(mailbox))
		settings->mailbox = MU_MAILBOXES_OFF;
	else if (MU_IS(mailbox, "always"))
		settings->mailbox = MU_MAILBOXES_ALWAYS;
	else if (!mu_is_on(mailbox))
		return mu_refuse_setting("MU_MAILBOX", "on, off or always");
	return 0;
}

static int mu_read_faults(struct mu_faults *faults)
{
	const char *value = mu_setting("MU_FAULT") ?: "off";
	char *words[MU_FAULT_WORDS + 1] = {}, error[256] = "there are too many words", *copy, *rest;
	uint32_t values[MU_FAULT_ATTR_MAX + 1] = {};
	bool parsed;

	if (mu_is_off(value))
		return 0;
	copy = strdup(value);
	if (!copy)
		return ENOMEM;
	for (int i = 0; i <= MU_FAULT_WORDS; i++)
		words[i] = strtok_r(i ? NULL : copy, " \t,=", &rest);
	parsed = !words[MU_FAULT_WORDS] && mu_faults_parse(words, values, error, sizeof(error));
	free(copy);
	if (!parsed) {
		fprintf(stderr, "libmu: MU_FAULT takes drop, rnr, error, delay, seed and qp: %s\n",
			error);
		return EINVAL;
	}

	*faults = (struct mu_faults){
		.seed = values[MU_FAULT_ATTR_SEED],
		.drop = values[MU_FAULT_ATTR_DROP],
		.rnr = values[MU_FAULT_ATTR_RNR],
		.error = values[MU_FAULT_ATTR_ERROR],
		.delay_us = values[MU_FAULT_ATTR_DELAY],
		.qpn = values[MU_FAULT_ATTR_QPN],
	};
	return 0;
}

/* Returns 0, or an errno after printing what is wrong. */
int mu_settings_read(struct mu_settings *settings)
{
	*settings = (struct mu_settings){ .trace = mu_setting("MU_TRACE") };
	if (settings->trace && mu_is_off(settings->trace))
		settings->trace = NULL;
	return mu_read_check(settings) ?: mu_read_link(settings) ?: mu_read_helpers(settings) ?:
	       mu_read_mailbox(settings) ?: mu_read_faults(&settings->faults);
}

/* This is asked only after a failure, so a debugger can turn it on in a running program. */
enum mu_verbosity mu_verbosity(void)
{
	const char *debug = mu_setting("MU_DEBUG"), *check = mu_setting("MU_CHECK");

	if (debug)
		return mu_is_off(debug) ? MU_SAY_NOTHING : MU_SAY_ALL;
	if (check && !mu_is_off(check))
		return MU_SAY_ALL;
	return !getauxval(AT_SECURE) && isatty(STDERR_FILENO) ? MU_SAY_FIRST : MU_SAY_NOTHING;
}
