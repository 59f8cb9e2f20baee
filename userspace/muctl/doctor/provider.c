// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of libibverbs and the provider. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#include "doctor/checks.h"
#include "doctor/library.h"
#include "doctor/report.h"
#include "doctor/trip.h"

#define CALL(function)	((typeof(&(function)))dlsym(library.handle, #function))

#define REBUILD	"in Soft-MU's source, with this libibverbs' headers: make provider && sudo make install-provider"

static struct library library;

static bool check_library(void)
{
	if (!library_open(&library)) {
		report_failure("library", "libibverbs does not load: %s", dlerror());
		report_cure("install it: libibverbs1 on Debian and Ubuntu, libibverbs elsewhere");
		return false;
	}
	if (!library.version) {
		report_failure("library", LIBRARY " has no provider interface that muctl knows");
		report_cure("install the libibverbs of rdma-core 39 or later");
		return false;
	}
	report_ok("library", "%s has version %u of the provider interface", library.path,
		  library.version);
	return true;
}

/* @stem is the provider's path, up to its version. */
static void report_missing(const char *stem)
{
	char pattern[PATH_MAX + 32];
	glob_t others = {};

	snprintf(pattern, sizeof(pattern), "%s-rdmav*.so", stem);
	if (!glob(pattern, 0, NULL, &others)) {
		report_failure("provider", "%s is for another version than libibverbs' %u, so programs see no device",
			       others.gl_pathv[0], library.version);
		report_cure(REBUILD);
	} else {
		report_failure("provider", "%s-rdmav%u.so is missing, so programs see no device",
			       stem, library.version);
		report_cure("install Soft-MU's provider, from its package or by \"make install-provider\"; a container needs its own");
	}
	globfree(&others);
}

/* Some releases of rdma-core changed the interface and kept its version. */
static bool accepts_library(void *provider)
{
	const bool *declined = dlsym(provider, "mu_provider_declined");

	if (!declined || !*declined)
		return true;
	report_failure("provider", "it was built for another release of rdma-core, so programs see no device");
	report_cure(REBUILD);
	return false;
}

/*
 * Searches as libibverbs does: at @name if that is a path, or else in the library's
 * provider directory and then on ld.so's path.
 */
static bool load_provider(const char *name, char *path, size_t size)
{
	char stem[PATH_MAX + 8];
	void *provider;

	if (*name == '/')
		snprintf(stem, sizeof(stem), "%s", name);
	else
		snprintf(stem, sizeof(stem), "%s/libmu", library.provider_dir);
	snprintf(path, size, "%s-rdmav%u.so", stem, library.version);

	if (!access(path, F_OK)) {
		provider = dlopen(path, RTLD_NOW);
		if (provider)
			return accepts_library(provider);
		report_failure("provider", "it does not load: %s", dlerror());
		report_cure(REBUILD);
		return false;
	}

	snprintf(path, size, "libmu-rdmav%u.so", library.version);
	provider = *name != '/' ? dlopen(path, RTLD_NOW) : NULL;
	if (provider)
		return accepts_library(provider);
	report_missing(stem);
	return false;
}

bool check_provider(void)
{
	char name[PATH_MAX], path[PATH_MAX + 32];
	bool named, loaded;

	if (!check_library())
		return false;

	named = library_names_provider(&library, name);
	loaded = load_provider(named ? name : "mu", path, sizeof(path));
	if (!named) {
		const char *directory = QUOTED(library.config_dir);

		report_failure("provider", "no file in %s names it, so libibverbs does not look for it",
			       library.config_dir);
		report_cure("sudo mkdir -p %s && echo driver mu | sudo tee %s/mu.driver", directory,
			    directory);
	} else if (loaded) {
		report_ok("provider", "%s loads", path);
	}
	return named && loaded;
}

/* Silences libibverbs, whose warnings would print the names of devices unescaped. */
static struct ibv_device **list_quietly(void)
{
	int saved = dup(STDERR_FILENO), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct ibv_device **list;

	dup2(null, STDERR_FILENO);
	list = CALL(ibv_get_device_list)(NULL);
	dup2(saved, STDERR_FILENO);
	close(null);
	close(saved);
	return list;
}

static void check_trip(struct ibv_context *context, const struct gid *gid)
{
	const char *step = trip(library.handle, context, gid);

	if (!step) {
		report_ok("trip", "a SEND comes back to this process through GID %u", gid->index);
		return;
	}
	report_failure("trip", "a SEND to this process through GID %u fails: %s", gid->index, step);
	report_cure("run the doctor again with MU_DEBUG=1, which gives the cause");
}

static void check_open(struct ibv_device *device, const struct gid *gid)
{
	struct ibv_context *context = CALL(ibv_open_device)(device);

	if (context) {
		report_ok("verbs", "libibverbs opens %s", device->name);
		if (gid)
			check_trip(context, gid);
		CALL(ibv_close_device)(context);
		return;
	}
	report_failure("verbs", "libibverbs cannot open %s: %s", device->name, strerror(errno));
	report_cure("raise the limits on memory, open files and rdma.max; or install the provider and the module of one release");
}

void check_verbs(const struct device *device, const struct gid *gid)
{
	struct ibv_device **list = list_quietly(), **found = list;

	while (found && *found && strcmp((*found)->name, device->name) != 0)
		found++;
	if (found && *found) {
		check_open(*found, gid);
	} else {
		report_failure("verbs", "libibverbs does not list %s: the provider does not match the loaded module",
			       device->name);
		report_cure("install the provider and the module of one release, and load the module again");
	}
	if (list)
		CALL(ibv_free_device_list)(list);
}
