// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Writes the trace, as lines of text or in Chrome's trace event format. Each record is written at
 * once, so a crash loses none, and processes that run at the same time can share a file.
 */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cq.h"
#include "trace.h"

#define MU_RECORD_SIZE	512
#define MU_JSON_END	"\n]\n"

/* The file stays open, or a program that opened its device again would empty it. */
static struct {
	int fd;		/* -1 after a failure */
	pid_t pid;	/* of the process that opened @fd, or 0 */
	bool json;
} mu_trace;

/* Replaces each %p with the process ID. Returns false if the result is too long. */
static bool mu_trace_name(const char *pattern, char *name, size_t size)
{
	size_t used = 0;

	for (; *pattern && used < size; pattern++) {
		if (pattern[0] == '%' && pattern[1] == 'p') {
			used += snprintf(name + used, size - used, "%d", getpid());
			pattern++;
		} else {
			used += snprintf(name + used, size - used, "%c", *pattern);
		}
	}
	return used < size;
}

/* Each writer holds a shared flock(), so the first of them can tell that the contents are old. */
static int mu_trace_create(const char *name, bool json)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | (json ? 0 : O_APPEND), 0666);
	struct stat file;

	if (fd < 0)
		return fd;
	if (!fstat(fd, &file) && !S_ISREG(file.st_mode) && !json)
		return fd;

	if ((!flock(fd, LOCK_EX | LOCK_NB) && ftruncate(fd, 0)) ||
	    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH))) {
		close(fd);
		return -1;
	}
	return fd;
}

/* Returns 0, or an errno after printing what is wrong. */
int mu_trace_open(const char *pattern)
{
	const char *suffix = strrchr(pattern, '.');
	bool json = suffix && !strcasecmp(suffix, ".json");
	char name[PATH_MAX];
	int fd = -1;

	if (mu_trace.pid == getpid())
		return 0;

	errno = ENAMETOOLONG;
	if (!strcmp(pattern, "-"))
		fd = STDERR_FILENO;
	else if (mu_trace_name(pattern, name, sizeof(name)))
		fd = mu_trace_create(name, json);
	if (fd < 0) {
		int err = errno;

		fprintf(stderr, "libmu: MU_TRACE cannot write to \"%s\": %s\n", pattern, strerror(err));
		return err;
	}
	mu_trace.fd = fd;
	mu_trace.pid = getpid();
	mu_trace.json = json;
	return 0;
}

/* A record overwrites the bracket that closed the array, so the file is always whole. */
static bool mu_trace_append_json(const char *record)
{
	char text[2 * MU_RECORD_SIZE];
	off_t end, skip = strlen(MU_JSON_END);
	struct flock lock = { .l_type = F_WRLCK };
	bool written;
	int length;

	if (TEMP_FAILURE_RETRY(fcntl(mu_trace.fd, F_SETLKW, &lock)))
		return false;
	end = lseek(mu_trace.fd, 0, SEEK_END);
	length = snprintf(text, sizeof(text), "%c\n%s" MU_JSON_END, end < skip ? '[' : ',', record);
	written = pwrite(mu_trace.fd, text, length, end < skip ? 0 : end - skip) == length;
	lock.l_type = F_UNLCK;
	fcntl(mu_trace.fd, F_SETLK, &lock);
	return written;
}

static void mu_trace_write(const char *record)
{
	ssize_t length = (ssize_t)strlen(record);

	errno = ENOSPC;
	if (mu_trace.fd < 0 ||
	    (mu_trace.json ? mu_trace_append_json(record) :
			     TEMP_FAILURE_RETRY(write(mu_trace.fd, record, length)) == length))
		return;
	fprintf(stderr, "libmu: MU_TRACE stops here: %s\n", strerror(errno));
	mu_trace.fd = -1;
}

static void mu_trace_text(const struct mu_monitor *monitor, uint32_t qpn, const char *text)
{
	char record[MU_RECORD_SIZE];
	uint64_t us = mu_now_ns() / 1000;

	snprintf(record, sizeof(record), "%" PRIu64 ".%06" PRIu64 " %d %s qp %u %s\n", us / 1000000,
		 us % 1000000, mu_trace.pid, monitor->context->verbs.context.device->name, qpn, text);
	mu_trace_write(record);
}

/* @phase is 'b' or 'e' for the ends of request @serial, and 'i' for an instant. */
static void mu_trace_json(const struct mu_monitor *monitor, uint32_t qpn, char phase,
			  uint64_t serial, const char *name, const char *args)
{
	const char *from = monitor->context->verbs.context.device->name;
	char record[MU_RECORD_SIZE + 6 * IBV_SYSFS_NAME_MAX], device[6 * IBV_SYSFS_NAME_MAX] = "";
	uint64_t ns = mu_now_ns();

	for (char *to = device; *from; from++)
		to += sprintf(to, isascii(*from) && isalnum(*from) ? "%c" : "\\u%04x",
			      (unsigned char)*from);
	snprintf(record, sizeof(record),
		 "{\"name\":\"QP %u %s\",\"cat\":\"rdma\",\"ph\":\"%c\",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"pid\":%d,\"tid\":%d,\"id2\":{\"local\":\"%#" PRIx64 "\"},\"args\":{\"device\":\"%s\",\"qp\":%u%s}}",
		 qpn, name, phase, ns / 1000, ns % 1000, mu_trace.pid, gettid(), serial, device, qpn,
		 args);
	mu_trace_write(record);
}

static void mu_trace_instant(const struct mu_monitor *monitor, uint32_t qpn, const char *text)
{
	if (mu_trace.json)
		mu_trace_json(monitor, qpn, 'i', 0, text, "");
	else
		mu_trace_text(monitor, qpn, text);
}

void mu_trace_post(const struct mu_request *req)
{
	const struct mu_monitor *monitor = req->log->monitor;
	const char *name = mu_opcode_name(req->opcode);
	char text[128];

	if (!monitor->traces)
		return;

	if (mu_trace.json) {
		snprintf(text, sizeof(text),
			 ",\"wr_id\":\"0x%" PRIx64 "\",\"bytes\":%" PRIu64 ",\"signalled\":%s",
			 req->wr_id, req->length, req->signalled ? "true" : "false");
		mu_trace_json(monitor, mu_log_qpn(req->log), 'b', req->serial, name, text);
	} else {
		snprintf(text, sizeof(text), "post %s wr_id 0x%" PRIx64 " bytes %" PRIu64 "%s", name,
			 req->wr_id, req->length, req->signalled ? "" : " unsignalled");
		mu_trace_text(monitor, mu_log_qpn(req->log), text);
	}
}

/* @cqe is NULL if the request is unsignalled, or if its queue is reset or destroyed. */
void mu_trace_retire(const struct mu_request *req, const struct mu_cqe *cqe)
{
	const struct mu_monitor *monitor = req->log->monitor;
	const char *name = mu_opcode_name(req->opcode), *status;
	uint64_t bytes;
	uint32_t qpn;
	char text[160];

	if (!monitor->traces)
		return;

	status = cqe ? ibv_wc_status_str(cqe->status) : "no completion";
	qpn = cqe ? mu_cqe_qp_num(cqe) : mu_log_qpn(req->log);
	bytes = !cqe || cqe->status ? 0 : req->opcode == MU_OP_RECV ? cqe->byte_len : req->length;
	if (mu_trace.json) {
		snprintf(text, sizeof(text),
			 ",\"completed_qp\":%u,\"completed_bytes\":%" PRIu64 ",\"status\":\"%s\"", qpn,
			 bytes, status);
		mu_trace_json(monitor, mu_log_qpn(req->log), 'e', req->serial, name, text);
	} else if (cqe) {
		snprintf(text, sizeof(text), "complete %s wr_id 0x%" PRIx64 " bytes %" PRIu64 " %s",
			 name, req->wr_id, bytes, status);
		mu_trace_text(monitor, qpn, text);
	}
}

/* Records that the QP of the send queue @log is in @state, if that is news. */
void mu_trace_state(struct mu_log *log, uint32_t state)
{
	char text[32];

	if (!log->monitor->traces || state == log->state)
		return;
	snprintf(text, sizeof(text), "state %s to %s", mu_state_name(log->state),
		 mu_state_name(state));
	log->state = state;
	mu_trace_instant(log->monitor, mu_log_qpn(log), text);
}

void mu_trace_event(const struct mu_monitor *monitor, uint32_t qpn, const char *name)
{
	char text[96];

	if (!monitor->traces)
		return;
	snprintf(text, sizeof(text), "event %s", name);
	mu_trace_instant(monitor, qpn, text);
}
