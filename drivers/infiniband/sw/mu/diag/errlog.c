// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/pid.h>
#include <linux/slab.h>

#include "diag/errlog.h"
#include "core/limits.h"

/* A fault may come with every packet, so its sentence is made only this often. */
#define MU_SENTENCE_LIFE	(HZ / 10)

struct mu_journal {
	/* Guards the rest. Taken with softirqs off, and inside any other lock. */
	spinlock_t lock;
	struct list_head recent;	/* newest first, then the unused */
	struct mu_record records[MU_MAX_RECORDS];
};

struct mu_journal *mu_journal_create(void)
{
	struct mu_journal *journal = kvzalloc(sizeof(*journal), GFP_KERNEL);
	int i;

	if (!journal)
		return NULL;

	spin_lock_init(&journal->lock);
	INIT_LIST_HEAD(&journal->recent);
	for (i = 0; i < MU_MAX_RECORDS; i++)
		list_add(&journal->records[i].node, &journal->recent);
	return journal;
}

/* @journal may be NULL. */
void mu_journal_destroy(struct mu_journal *journal)
{
	int i;

	for (i = 0; journal && i < MU_MAX_RECORDS; i++)
		put_pid(journal->records[i].fault.creator.pid);
	kvfree(journal);
}

/* A QP's number may have been another process's before. */
static bool mu_record_is_about(const struct mu_record *record, const struct mu_fault *fault)
{
	return record->times && record->fault.qpn == fault->qpn &&
	       record->fault.subject == fault->subject &&
	       record->fault.creator.pid == fault->creator.pid &&
	       uid_eq(record->fault.creator.uid, fault->creator.uid);
}

/* Return: the newest open record of @fault, with @text unless that is NULL; or NULL. */
static struct mu_record *mu_journal_find(struct mu_journal *journal, const struct mu_fault *fault,
					 const char *text)
{
	struct mu_record *record;

	list_for_each_entry(record, &journal->recent, node) {
		if (!record->times)
			break;
		if (!record->closed && record->fault.reason == fault->reason &&
		    mu_record_is_about(record, fault) && (!text || !strcmp(record->text, text)))
			return record;
	}
	return NULL;
}

static bool mu_fault_may_pass(const struct mu_fault *fault)
{
	return mu_reason_is_transient(fault->reason) && !fault->last_try;
}

/* Takes the oldest record; or if the user has its share of that kind, the oldest of those. */
static struct mu_record *mu_journal_take(struct mu_journal *journal, const struct mu_fault *fault)
{
	bool transient = mu_fault_may_pass(fault);
	unsigned int own = 0, transients = 0;
	struct mu_record *record;

	list_for_each_entry(record, &journal->recent, node) {
		if (uid_eq(record->fault.creator.uid, fault->creator.uid)) {
			own++;
			transients += transient && !record->closed &&
				      mu_fault_may_pass(&record->fault);
		}
		if (!record->times || own == MU_MAX_USER_RECORDS ||
		    transients == MU_MAX_USER_TRANSIENTS ||
		    list_is_last(&record->node, &journal->recent))
			break;
	}

	put_pid(record->fault.creator.pid);
	record->fault = *fault;
	get_pid(record->fault.creator.pid);
	record->closed = false;
	record->status = IB_WC_SUCCESS;
	record->times = 0;
	return record;
}

static void mu_journal_touch(struct mu_journal *journal, struct mu_record *record, u32 times)
{
	record->times += times;
	record->time = ktime_get_real();
	list_move(&record->node, &journal->recent);
}

/* Counts a transient @fault, if it has a sentence that will do. Return: whether it had. */
bool mu_journal_repeat(struct mu_journal *journal, const struct mu_fault *fault)
{
	struct mu_record *record;
	bool fresh;

	if (!mu_reason_is_transient(fault->reason))
		return false;

	spin_lock_bh(&journal->lock);
	record = mu_journal_find(journal, fault, NULL);
	fresh = record && record->fault.index == fault->index &&
		record->fault.last_try == fault->last_try &&
		jiffies - record->written_at < MU_SENTENCE_LIFE;
	if (fresh)
		mu_journal_touch(journal, record, 1);
	spin_unlock_bh(&journal->lock);
	return fresh;
}

/* The repeats of a transient fault share a record; those of others, if @text is the same. */
void mu_journal_add(struct mu_journal *journal, const struct mu_fault *fault, const char *text)
{
	bool transient = mu_reason_is_transient(fault->reason);
	struct mu_record *record;

	spin_lock_bh(&journal->lock);
	record = mu_journal_find(journal, fault, transient ? NULL : text) ?:
		 mu_journal_take(journal, fault);
	record->fault = *fault;
	record->written_at = jiffies;
	strscpy(record->text, text, sizeof(record->text));
	mu_journal_touch(journal, record, 1);
	spin_unlock_bh(&journal->lock);
}

/*
 * A request or a call has failed by @fault. If that has no open record, it gets
 * one with @text. Return: whether it had one.
 */
bool mu_journal_close(struct mu_journal *journal, const struct mu_fault *fault,
		      enum ib_wc_status status, const char *text)
{
	struct mu_record *found, *record;

	spin_lock_bh(&journal->lock);
	found = mu_journal_find(journal, fault, NULL);
	record = found ?: mu_journal_take(journal, fault);
	if (!found)
		strscpy(record->text, text, sizeof(record->text));
	record->fault.index = fault->index;
	record->closed = true;
	record->status = status;
	mu_journal_touch(journal, record, !found);
	spin_unlock_bh(&journal->lock);
	return found;
}

/* Copies out the sentence of the latest request that failed as @fault, for any reason. */
bool mu_journal_read(struct mu_journal *journal, const struct mu_fault *fault, char *text)
{
	const struct mu_record *record;
	bool found = false;

	spin_lock_bh(&journal->lock);
	list_for_each_entry(record, &journal->recent, node) {
		found = record->closed && record->fault.index == fault->index &&
			mu_record_is_about(record, fault);
		if (found) {
			strscpy(text, record->text, MU_ERROR_TEXT_SIZE);
			break;
		}
	}
	spin_unlock_bh(&journal->lock);
	return found;
}

/* Visits each record from *@cursor on, in no order and under the lock, until a visit fails. */
int mu_journal_walk(struct mu_journal *journal, unsigned long *cursor,
		    int (*visit)(const struct mu_record *record, void *arg), void *arg)
{
	int err = 0;

	while (!err && *cursor < MU_MAX_RECORDS) {
		const struct mu_record *record = &journal->records[*cursor];

		spin_lock_bh(&journal->lock);
		err = record->times ? visit(record, arg) : 0;
		spin_unlock_bh(&journal->lock);
		*cursor += !err;
	}
	return err;
}
