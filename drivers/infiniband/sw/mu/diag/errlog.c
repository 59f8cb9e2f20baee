// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The error log's fixed pool of entries, which are recycled in LRU order within per-user limits. */
#include <linux/pid.h>
#include <linux/slab.h>

#include "diag/errlog.h"

/* An error may recur with every packet, so its message is formatted at most this often. */
#define MU_ERRLOG_TEXT_TTL	(HZ / 10)

struct mu_errlog {
	/* Guards the other fields. Taken with softirqs off, and nests inside any other lock. */
	spinlock_t lock;
	struct list_head recent;	/* newest first, with unused entries at the end */
	struct mu_errlog_entry entries[MU_ERRLOG_SIZE];
};

struct mu_errlog *mu_errlog_create(void)
{
	struct mu_errlog *errlog = kvzalloc(sizeof(*errlog), GFP_KERNEL);
	int i;

	if (!errlog)
		return NULL;

	spin_lock_init(&errlog->lock);
	INIT_LIST_HEAD(&errlog->recent);
	for (i = 0; i < MU_ERRLOG_SIZE; i++)
		list_add(&errlog->entries[i].node, &errlog->recent);
	return errlog;
}

void mu_errlog_destroy(struct mu_errlog *errlog)
{
	int i;

	for (i = 0; errlog && i < MU_ERRLOG_SIZE; i++)
		put_pid(errlog->entries[i].error.creator.pid);
	kvfree(errlog);
}

/* The creator is compared too, because another process may have had the same QP number. */
static bool mu_errlog_matches(const struct mu_errlog_entry *entry, const struct mu_error *error)
{
	return entry->times && entry->error.qpn == error->qpn &&
	       entry->error.queue == error->queue &&
	       entry->error.creator.pid == error->creator.pid &&
	       uid_eq(entry->error.creator.uid, error->creator.uid);
}

/* Return: the newest open entry for @error, or NULL. A non-NULL @text must match too. */
static struct mu_errlog_entry *mu_errlog_find(struct mu_errlog *errlog,
					      const struct mu_error *error, const char *text)
{
	struct mu_errlog_entry *entry;

	list_for_each_entry(entry, &errlog->recent, node) {
		if (!entry->times)
			break;
		if (!entry->closed && entry->error.reason == error->reason &&
		    mu_errlog_matches(entry, error) && (!text || !strcmp(entry->text, text)))
			return entry;
	}
	return NULL;
}

static bool mu_error_is_transient(const struct mu_error *error)
{
	return mu_reason_is_transient(error->reason) && !error->last_try;
}

/* Recycles the oldest entry, or the user's own oldest of this kind if the user is at a limit. */
static struct mu_errlog_entry *mu_errlog_alloc(struct mu_errlog *errlog,
					       const struct mu_error *error)
{
	bool transient = mu_error_is_transient(error);
	unsigned int own = 0, transients = 0;
	struct mu_errlog_entry *entry;

	list_for_each_entry(entry, &errlog->recent, node) {
		if (uid_eq(entry->error.creator.uid, error->creator.uid)) {
			own++;
			transients += transient && !entry->closed &&
				      mu_error_is_transient(&entry->error);
		}
		if (!entry->times || own == MU_ERRLOG_USER_MAX ||
		    transients == MU_ERRLOG_USER_TRANSIENTS ||
		    list_is_last(&entry->node, &errlog->recent))
			break;
	}

	put_pid(entry->error.creator.pid);
	entry->error = *error;
	get_pid(entry->error.creator.pid);
	entry->closed = false;
	entry->status = IB_WC_SUCCESS;
	entry->named = false;
	entry->times = 0;
	return entry;
}

static void mu_errlog_touch(struct mu_errlog *errlog, struct mu_errlog_entry *entry, u32 times)
{
	entry->times += times;
	entry->time = ktime_get_real();
	list_move(&entry->node, &errlog->recent);
}

/* Counts a repeat of a transient @error if its message is still fresh. Return: whether it was. */
bool mu_errlog_repeat(struct mu_errlog *errlog, const struct mu_error *error)
{
	struct mu_errlog_entry *entry;
	bool fresh;

	if (!mu_reason_is_transient(error->reason))
		return false;

	spin_lock_bh(&errlog->lock);
	entry = mu_errlog_find(errlog, error, NULL);
	fresh = entry && entry->error.index == error->index &&
		entry->error.last_try == error->last_try &&
		jiffies - entry->written_at < MU_ERRLOG_TEXT_TTL;
	if (fresh)
		mu_errlog_touch(errlog, entry, 1);
	spin_unlock_bh(&errlog->lock);
	return fresh;
}

/* Logs @error. Repeats share an entry if the error is transient or if @text is the same. */
void mu_errlog_add(struct mu_errlog *errlog, const struct mu_error *error, const char *text)
{
	bool transient = mu_reason_is_transient(error->reason);
	struct mu_errlog_entry *entry;

	spin_lock_bh(&errlog->lock);
	entry = mu_errlog_find(errlog, error, transient ? NULL : text) ?:
		mu_errlog_alloc(errlog, error);
	entry->named &= entry->error.index == error->index;
	entry->error = *error;
	entry->written_at = jiffies;
	strscpy(entry->text, text, sizeof(entry->text));
	mu_errlog_touch(errlog, entry, 1);
	spin_unlock_bh(&errlog->lock);
}

/* Closes @error's open entry, or adds a closed one with @text. Return: whether one was open. */
bool mu_errlog_close(struct mu_errlog *errlog, const struct mu_error *error,
		     enum ib_wc_status status, const char *text)
{
	struct mu_errlog_entry *found, *entry;

	spin_lock_bh(&errlog->lock);
	found = mu_errlog_find(errlog, error, NULL);
	entry = found ?: mu_errlog_alloc(errlog, error);
	if (!found)
		strscpy(entry->text, text, sizeof(entry->text));
	entry->named &= entry->error.index == error->index;
	entry->error.index = error->index;
	entry->closed = true;
	entry->status = status;
	mu_errlog_touch(errlog, entry, !found);
	spin_unlock_bh(&errlog->lock);
	return found;
}

/* Return: the newest entry about @error's request, whatever its reason; or NULL. */
static struct mu_errlog_entry *mu_errlog_latest(struct mu_errlog *errlog,
						const struct mu_error *error, bool closed)
{
	struct mu_errlog_entry *entry;

	list_for_each_entry(entry, &errlog->recent, node)
		if (entry->closed == closed && entry->error.index == error->index &&
		    mu_errlog_matches(entry, error))
			return entry;
	return NULL;
}

/* Records the @wr_id of @error's request. Return: whether the request has an entry. */
bool mu_errlog_name(struct mu_errlog *errlog, const struct mu_error *error, bool failed, u64 wr_id)
{
	struct mu_errlog_entry *entry;

	spin_lock_bh(&errlog->lock);
	entry = mu_errlog_latest(errlog, error, failed);
	if (entry) {
		entry->named = true;
		entry->wr_id = wr_id;
	}
	spin_unlock_bh(&errlog->lock);
	return entry;
}

/* Copies out why @error's request has @failed, or else why it waits. Return: the reason, or 0. */
enum mu_reason mu_errlog_read(struct mu_errlog *errlog, const struct mu_error *error, bool failed,
			      char *text)
{
	enum mu_reason reason = MU_REASON_NONE;
	const struct mu_errlog_entry *entry;

	spin_lock_bh(&errlog->lock);
	entry = mu_errlog_latest(errlog, error, failed);
	if (entry) {
		strscpy(text, entry->text, MU_ERROR_TEXT_SIZE);
		reason = entry->error.reason;
	}
	spin_unlock_bh(&errlog->lock);
	return reason;
}

/* Calls @visit under the lock for each entry from *@cursor on, in slot order, until it fails. */
int mu_errlog_walk(struct mu_errlog *errlog, unsigned long *cursor,
		   int (*visit)(const struct mu_errlog_entry *entry, void *arg), void *arg)
{
	int err = 0;

	while (!err && *cursor < MU_ERRLOG_SIZE) {
		const struct mu_errlog_entry *entry = &errlog->entries[*cursor];

		spin_lock_bh(&errlog->lock);
		err = entry->times ? visit(entry, arg) : 0;
		spin_unlock_bh(&errlog->lock);
		*cursor += !err;
	}
	return err;
}
