// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A trap protects the whole pages of a buffer. A page that holds anything else is never protected,
 * because a correct program may hand that to a system call.
 */
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools.h"
#include "trap.h"

#define MU_TRAPS 16

/* A cleared trap keeps its range, to explain a signal that was already on its way. */
static struct mu_trap {
	const struct mu_request *request;	/* NULL once cleared */
	enum mu_bug bug;
	char *start;
	size_t length;
} mu_traps[MU_TRAPS];

static unsigned int mu_traps_set;
/* The program's own action for SIGSEGV. It is fixed once ours is in place. */
static struct sigaction mu_old_action;

#define mu_for_each_trap(trap) \
	for (struct mu_trap *(trap) = mu_traps; (trap) < mu_traps + MU_TRAPS; (trap)++)

/* This is the cheapest system call that reads a word and changes nothing. */
bool mu_is_readable(const void *address)
{
	uintptr_t word = (uintptr_t)address & -sizeof(uint32_t);

	return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) >= 0 ||
	       errno != EFAULT;
}

static bool mu_traps_ended;

static bool mu_trap_overlaps(const struct mu_trap *trap, const char *start, size_t length)
{
	uintptr_t ours = (uintptr_t)trap->start, theirs = (uintptr_t)start;

	return theirs < ours ? ours - theirs < length : theirs - ours < trap->length;
}

static void mu_trap_lift(struct mu_trap *trap)
{
	mprotect(trap->start, trap->length, PROT_READ | PROT_WRITE);
	trap->request = NULL;
	mu_traps_set--;
}

static void mu_trap_spring(struct mu_trap *trap, const void *address)
{
	const struct mu_request *req = trap->request;
	struct mu_log *log = req->log;
	uint64_t due;

	mu_trap_lift(trap);
	if (trap->bug == MU_BUG_EARLY_USE)
		MU_REPORT(trap->bug, req, NULL, "the buffer of a %s is used, at %p, before its completion",
			  mu_opcode_name(req->opcode), address);
	else
		MU_REPORT(trap->bug, req, NULL, "a WRITE's target is used, at %p, when only its last bytes have come",
			  address);

	/* A report takes time, after which the program should still find the data missing. */
	due = mu_now_ns() + MU_HOLD_FRESH;
	if (trap->bug != MU_BUG_EARLY_USE)
		log->feed.rest_due = due;
	else if (mu_log_sends(log) && log->feed.next != log->posted)
		mu_request_at(log, log->feed.next)->due = due;
}

/* Returns whether the access to @address is worth trying again. */
static bool mu_traps_explain(const char *address)
{
	static __thread const char *retried;
	bool known = false;

	MU_MONITOR_GUARD();
	mu_for_each_trap(trap) {
		if (!mu_trap_overlaps(trap, address, 1))
			continue;
		if (trap->request) {
			mu_trap_spring(trap, address);
			return true;
		}
		known = true;
	}

	/* A second fault at a cleared trap is the program's own. */
	retried = known && retried != address ? address : NULL;
	return retried;
}

static void mu_trap_signal(int signal, siginfo_t *info, void *context)
{
	const struct sigaction *old = &mu_old_action;

	if (info->si_code == SEGV_ACCERR && mu_traps_explain(info->si_addr))
		return;

	if (old->sa_handler == SIG_DFL || old->sa_handler == SIG_IGN) {
		sigaction(signal, old, NULL);
		/* A page fault comes again by itself, with its own address and stack. */
		if (info->si_code <= 0)
			raise(signal);
		return;
	}
	if (old->sa_flags & SA_RESETHAND)
		sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	if (old->sa_flags & SA_SIGINFO)
		old->sa_sigaction(signal, info, context);
	else
		old->sa_handler(signal);
}

/* The handler is installed only once, because a later one of the program's may chain to it. */
static bool mu_trap_handles_faults(void)
{
	static bool installed;
	struct sigaction action;

	sigaction(SIGSEGV, NULL, &action);
	if (installed)
		return action.sa_sigaction == mu_trap_signal;

	installed = true;
	mu_old_action = action;
	action.sa_sigaction = mu_trap_signal;
	action.sa_flags = (action.sa_flags & (SA_ONSTACK | SA_NODEFER)) | SA_SIGINFO | SA_RESTART;
	return !sigaction(SIGSEGV, &action, NULL);
}

/* Reports @bug if the program touches the writable range at @start. Returns whether it is set. */
bool mu_trap_set(const struct mu_request *req, enum mu_bug bug, char *start, size_t length)
{
	static unsigned int next;
	size_t page = getpagesize(), skip = -(uintptr_t)start % page;
	struct mu_trap *trap;

	if (length < skip + page || mu_traps_set == MU_TRAPS || mu_traps_ended || RUNNING_ON_VALGRIND ||
	    req->log->monitor->ignored & 1U << bug || mu_traps_cover(start, length) ||
	    !mu_is_readable(start) || !mu_trap_handles_faults())
		return false;

	do
		trap = &mu_traps[next++ % MU_TRAPS];
	while (trap->request);
	*trap = (struct mu_trap){ req, bug, start + skip, (length - skip) / page * page };
	mu_traps_set++;
	/* A call that fails may have changed some of the pages. */
	if (mprotect(trap->start, trap->length, PROT_NONE))
		mu_trap_lift(trap);
	return trap->request;
}

void mu_trap_clear(const struct mu_request *req)
{
	mu_for_each_trap(trap)
		if (trap->request == req)
			mu_trap_lift(trap);
}

/* A message from a peer may tell the program that a request which it has sent is done. */
void mu_traps_clear_injected(void)
{
	if (!mu_traps_set)
		return;
	mu_for_each_trap(trap)
		if (trap->request &&
		    (int32_t)(trap->request->index - trap->request->log->feed.next) < 0)
			mu_trap_lift(trap);
}

/* Called for an on-demand MR, through which the device could not get at a protected page. */
void mu_traps_end(void)
{
	mu_traps_ended = true;
	mu_for_each_trap(trap)
		if (trap->request)
			mu_trap_lift(trap);
}

void mu_traps_clear_range(const char *start, size_t length)
{
	mu_for_each_trap(trap)
		if (trap->request && mu_trap_overlaps(trap, start, length))
			mu_trap_lift(trap);
}

bool mu_traps_cover(const char *start, size_t length)
{
	if (!mu_traps_set)
		return false;
	mu_for_each_trap(trap)
		if (trap->request && mu_trap_overlaps(trap, start, length))
			return true;
	return false;
}
