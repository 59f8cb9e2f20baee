/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Putting a QP's packets into trains for one of its peer's tracks, under the guard. */
#ifndef MU_WIRE_EXT_TX_H
#define MU_WIRE_EXT_TX_H

#include "wire/ext/path.h"

struct mu_framer {
	struct mu_train train;
	struct mu_frame_header header;
	struct mu_qp *qp;
	struct mu_track *track;
	u32 max_payload;	/* a whole number of path MTUs */
};

/* Return: the payload that @qp can put in a frame of @track; 0 if that is none. */
static inline u32 mu_track_payload(const struct mu_track *track, const struct mu_qp *qp)
{
	if (track->frame_size < MU_FRAME_HEADERS)
		return 0;
	return round_down(track->frame_size - MU_FRAME_HEADERS, mu_qp_mtu(qp));
}

static inline u32 mu_frame_size(const struct mu_packet *packet)
{
	return mu_frame_header_size(packet->opcode) + packet->len;
}

bool mu_framer_open(struct mu_framer *framer, struct mu_qp *qp, struct mu_peer *peer,
		    unsigned int index, bool or_other);
bool mu_framer_add(struct mu_framer *framer, struct mu_packet *packet, struct mu_seg *room);
bool mu_framer_copy(struct mu_framer *framer, struct mu_packet *packet, struct mu_seg *payload);
enum mu_reason mu_framer_send(struct mu_framer *framer);

static inline void mu_framer_close(struct mu_framer *framer)
{
	mu_train_close(&framer->train);
}

#endif /* MU_WIRE_EXT_TX_H */
