/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the checker knows of a request's buffers. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_BUFFER_H
#define MU_MONITOR_BUFFER_H

#include "monitor.h"

void mu_buffers_locate(struct mu_request *req);
char *mu_buffer_alias(const struct mu_request *req, const struct mu_buffer *buffer);
bool mu_buffers_use(const struct mu_request *req, uint32_t lkey);

void mu_buffers_remember(struct mu_request *req);
void mu_buffers_check_unchanged(struct mu_request *req);
void mu_buffers_check_mapped(const struct mu_request *req, uint64_t length);
void mu_view_free(struct mu_monitor *monitor);

void mu_buffers_claim(struct mu_request *req);
void mu_buffers_unclaim(struct mu_request *req);
bool mu_buffers_shared(const struct mu_request *req);
bool mu_buffers_find_fetch(const struct mu_request *req, const struct mu_request **fetch);

#endif /* MU_MONITOR_BUFFER_H */
