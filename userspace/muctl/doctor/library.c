// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loads libibverbs, and finds its interface version, directories and configured providers. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/library.h"

#define MAX_VERSIONS	999

/* The interface's version is part of the name of the function by which providers register. */
static void find_version(struct library *library)
{
	for (unsigned int version = 1; version <= MAX_VERSIONS; version++) {
		char symbol[48];
		void *function;
		Dl_info info;

		snprintf(symbol, sizeof(symbol), "verbs_register_driver_%u", version);
		function = dlsym(library->handle, symbol);
		if (function && dladdr(function, &info)) {
			library->version = version;
			library->path = info.dli_fname;
			return;
		}
	}
}

/*
 * The directories depend on how the library was built, and it has no call that returns
 * them. So search the strings in its file.
 */
static void find_directories(struct library *library)
{
	FILE *file = fopen(library->path, "re");
	char *string = NULL, *end;
	size_t size;

	if (!file)
		return;
	while (getdelim(&string, &size, '\0', file) > 0) {
		if (*string != '/')
			continue;
		end = strrchr(string, '/');
		if (!strcmp(end, "/libibverbs.d"))
			snprintf(library->config_dir, PATH_MAX, "%s", string);
		else if (strstr(end, "/lib%s-rdmav"))
			snprintf(library->provider_dir, PATH_MAX, "%.*s", (int)(end - string),
				 string);
	}
	free(string);
	fclose(file);
}

bool library_open(struct library *library)
{
	*library = (struct library){
		.handle = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL),
		.path = LIBRARY,
		.config_dir = "/etc/libibverbs.d",
	};
	if (!library->handle)
		return false;

	find_version(library);
	if (library->version)
		find_directories(library);
	return true;
}

static bool is_ours(const char *name)
{
	return !strcmp(name, "mu") || (*name == '/' && !strcmp(strrchr(name, '/'), "/libmu"));
}

static bool named_in_list(const char *list, char name[PATH_MAX])
{
	while (*list) {
		size_t length = strcspn(list, ":;");

		snprintf(name, PATH_MAX, "%.*s", (int)length, list);
		if (is_ours(name))
			return true;
		list += length + (list[length] != '\0');
	}
	return false;
}

static bool named_in_file(const char *path, char name[PATH_MAX])
{
	FILE *file = fopen(path, "re");
	char line[PATH_MAX];
	bool found = false;

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = sscanf(line, " driver %4095s", name) == 1 && is_ours(name);
	fclose(file);
	return found;
}

bool library_names_provider(const struct library *library, char name[PATH_MAX])
{
	bool found = named_in_list(getenv("RDMAV_DRIVERS") ?: getenv("IBV_DRIVERS") ?: "", name);
	char pattern[PATH_MAX + sizeof("/*")];
	glob_t files = {};

	snprintf(pattern, sizeof(pattern), "%s/*", library->config_dir);
	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !found; i++)
		found = named_in_file(files.gl_pathv[i], name);
	globfree(&files);
	return found;
}
