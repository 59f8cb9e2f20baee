// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tells a device's name from a command's other words, and finds the only device. */
#include <string.h>

#include "base/output.h"
#include "choice.h"
#include "system/device.h"

static _Noreturn void refuse_several(const struct devices *devices)
{
	char names[TEXT_LINE_SIZE] = "";
	size_t used = 0;

	for (size_t i = 0; i < devices->count && used < sizeof(names); i++)
		used += snprintf(names + used, sizeof(names) - used, "%s%s", i ? ", " : "",
				 devices->items[i].name);
	die(EXIT_USAGE, "there are several devices, so name one: %s", names);
}

const char *choose_device(const char *name)
{
	static char only[DEVICE_NAME_SIZE];
	struct devices devices;

	if (name)
		return name;

	devices = device_list();
	if (!devices.count)
		die(EXIT_FAILURE, "there is no Soft-MU device; try \"muctl up\"");
	if (devices.count > 1)
		refuse_several(&devices);
	memcpy(only, devices.items[0].name, sizeof(only));
	free(devices.items);
	return only;
}

/*
 * A device may be called like a key, and then the word means the device. A word that is
 * neither is a mistake, which is taken for a wrong name if it stands where one could.
 */
const char *take_device(char ***words, bool (*is_key)(const char *word))
{
	char **word = *words;
	struct device device;

	if (!word[0])
		return NULL;
	if (device_find(word[0], &device) || (!is_key(word[0]) && (!word[1] || is_key(word[1]))))
		return *(*words)++;
	return NULL;
}
