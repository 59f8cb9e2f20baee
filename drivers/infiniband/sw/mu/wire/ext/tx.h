/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Putting a QP's packets into trains for one of its peer's tracks, under the guard. */
#ifndef MU_WIRE_EXT_TX_H
#define MU_WIRE_EXT_TX_H

#include "wire/ext/path.h"

struct mu_ext_tx {
	struct mu_gso gso;
	struct mu_frame_header header;
	struct mu_qp *qp;
	struct mu_path *path;
	u32 max_payload;	/* a whole number of path MTUs */
};

/* Return: the payload that @qp can put in a frame of @path; 0 if that is none. */
static inline u32 mu_path_payload(const struct mu_path *path, const struct mu_qp *qp)
{
	if (path->frame_size < MU_FRAME_HEADERS)
		return 0;
	return round_down(path->frame_size - MU_FRAME_HEADERS, mu_qp_mtu(qp));
}

static inline u32 mu_frame_size(const struct mu_packet *packet)
{
	return mu_frame_header_size(packet->opcode) + packet->len;
}

bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, struct mu_peer *peer,
		    unsigned int index, bool or_other);
bool mu_ext_tx_add(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *room);
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload);
enum mu_reason mu_ext_tx_send(struct mu_ext_tx *tx);

static inline void mu_ext_tx_close(struct mu_ext_tx *tx)
{
	mu_gso_close(&tx->gso);
}

#endif /* MU_WIRE_EXT_TX_H */
