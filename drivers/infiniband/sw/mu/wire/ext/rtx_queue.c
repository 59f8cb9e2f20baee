// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loss is judged within a lane and by time, as in RFC 8985: a flight is lost when
 * a later one on its own lane has got through and it is well overdue. So a rail
 * that is slower than another is never taken for a lossy one.
 */
#include "wire/ext/rtx_queue.h"

/* The requester goes back to @base, and takes nothing for sent. */
void mu_flights_forget(struct mu_flights *flights, u32 base)
{
	int i;

	flights->base = base;
	flights->count = 0;
	flights->deadline = KTIME_MAX;
	flights->suspect = MU_MAX_TRACKS;
	bitmap_zero(flights->got, MU_REORDER_PSNS);
	bitmap_zero(flights->lost, MU_REORDER_PSNS);
	bitmap_zero(flights->fetched, MU_REORDER_PSNS);
	for (i = 0; i < MU_MAX_TRACKS; i++) {
		flights->lanes[i].flying = 0;
		flights->lanes[i].unasked = 0;
		flights->lanes[i].probed = false;
	}
}

static void mu_map_advance(unsigned long *map, u32 by)
{
	if (by >= MU_REORDER_PSNS)
		bitmap_zero(map, MU_REORDER_PSNS);
	else if (!bitmap_empty(map, MU_REORDER_PSNS))
		bitmap_shift_right(map, map, by, MU_REORDER_PSNS);
}

/* All before @base is done. */
void mu_flights_advance(struct mu_flights *flights, u32 base)
{
	if (base == flights->base)
		return;

	mu_map_advance(flights->got, base - flights->base);
	mu_map_advance(flights->lost, base - flights->base);
	mu_map_advance(flights->fetched, base - flights->base);
	flights->base = base;
}

/* Return: the bit of @psn, or that of the nearest end of the maps. */
static u32 mu_flights_bit(const struct mu_flights *flights, u32 psn)
{
	return clamp((s32)(psn - flights->base), 0, MU_REORDER_PSNS);
}

/* Sets in @map those of the PSNs that it has. */
void mu_flights_mark(const struct mu_flights *flights, unsigned long *map, u32 psn, u32 psns)
{
	u32 from = mu_flights_bit(flights, psn), to = mu_flights_bit(flights, psn + psns);

	if (to > from)
		bitmap_set(map, from, to - from);
}

static void mu_flights_expect(struct mu_flights *flights, ktime_t time)
{
	flights->deadline = min(flights->deadline, time);
}

/* @new has just been sent. If it has @asked for an answer, that is for all before it too. */
void mu_flights_add(struct mu_flights *flights, const struct mu_flight *new, bool asked)
{
	struct mu_flight *flight = &flights->all[flights->count++];
	struct mu_lane *lane = &flights->lanes[new->lane];
	u32 from = mu_flights_bit(flights, new->psn);
	u32 bits = mu_flights_bit(flights, new->psn + new->psns) - from;

	lane->flying += new->bytes;
	lane->unasked = asked ? 0 : lane->unasked + new->bytes;
	lane->used_at = new->sent_at;

	*flight = *new;
	flight->serial = ++flights->serial;
	flight->load = lane->flying;
	flight->missing = new->psns;
	flight->timed = asked && !new->again;

	bitmap_clear(flights->lost, from, bits);
	if (new->fetches) {
		bitmap_set(flights->fetched, from, bits);
		bitmap_clear(flights->got, from, bits);
	}
	if (!asked)
		return;

	for (; flight >= flights->all && !flight->since; flight--)
		flight->since = new->sent_at;
	mu_flights_expect(flights, ktime_add_ns(new->sent_at, mu_lane_silence(lane)));
}

static u32 mu_flight_missing(const struct mu_flights *flights, const struct mu_flight *flight)
{
	u32 from = mu_flights_bit(flights, flight->psn);
	u32 to = mu_flights_bit(flights, flight->psn + flight->psns);

	if (from == to || find_next_bit(flights->got, to, from) >= to)
		return to - from;
	return to - from - (bitmap_weight(flights->got, to) - bitmap_weight(flights->got, from));
}

static bool mu_flight_has_passed(const struct mu_flights *flights, const struct mu_flight *flight)
{
	u32 to = mu_flights_bit(flights, flight->psn + flight->psns);

	return !to || test_bit(to - 1, flights->got);
}

static void mu_lane_pass(struct mu_lane *lane, const struct mu_flight *flight, bool responses)
{
	if ((s32)(flight->serial - lane->passed[responses]) > 0)
		lane->passed[responses] = flight->serial;
}

static void mu_flight_heard(struct mu_lane *lane, const struct mu_flight *flight,
			    const struct mu_review *review)
{
	lane->heard_at = review->now;
	lane->probed = false;
	WRITE_ONCE(review->peer->tracks[flight->lane].delivered_at, review->now);
}

/* Responses leave in order of PSN, so a parked request's turn is always yet to come. */
static void mu_flight_park(struct mu_flights *flights, struct mu_flight *flight,
			   const struct mu_review *review)
{
	struct mu_lane *lane = &flights->lanes[flight->lane];
	u32 bit = mu_flights_bit(flights, flight->psn);

	if (!flight->parked && review->waiting && bit < MU_REORDER_PSNS &&
	    test_bit(bit, review->waiting) && (s32)(flight->psn - review->reached) >= 0) {
		mu_lane_pass(lane, flight, false);
		mu_flight_heard(lane, flight, review);
		flight->parked = true;
	}
	if (flight->parked && (s32)(flight->psn - review->reached) < 0) {
		flight->parked = false;
		flight->since = review->now;
		flight->serial = ++flights->serial;
	}
}

/* Return: whether more of @flight has arrived since the last review. */
static bool mu_flight_update(struct mu_flights *flights, struct mu_flight *flight,
			     const struct mu_review *review)
{
	struct mu_lane *lane = &flights->lanes[flight->lane];
	u32 missing = mu_flight_missing(flights, flight);
	u64 age = ktime_sub(review->now, flight->sent_at);

	if (flight->fetches)
		mu_flight_park(flights, flight, review);
	if (missing >= flight->missing)
		return false;

	flight->missing = missing;
	/* So early an answer is to an earlier flight, perhaps on another lane. */
	if (flight->again && age < lane->least)
		return true;

	mu_flight_heard(lane, flight, review);
	if (flight->timed && (s32)(lane->passed[flight->fetches] - flight->serial) >= 0)
		mu_lane_overtaken(lane, age);
	if (!flight->passed && mu_flight_has_passed(flights, flight)) {
		flight->passed = true;
		mu_lane_pass(lane, flight, false);
		mu_lane_pass(lane, flight, flight->fetches);
		if (flight->timed)
			mu_lane_measure(lane, age, flight->load);
	}

	/* Nothing holds responses back in their own host, or keeps rails abreast. */
	if (!missing)
		mu_lane_delivered(lane, flight->bytes, flight->load,
				  flight->fetches || review->several_lanes);
	return true;
}

/* What is missing of @flight is to be sent again. The caller takes it off the list. */
static void mu_flight_lose(struct mu_flights *flights, struct mu_peer *peer,
			   const struct mu_flight *flight)
{
	struct mu_lane *lane = &flights->lanes[flight->lane];
	u32 frames = max(flight->bytes / lane->frame, 1U);

	mu_flights_mark(flights, flights->lost, flight->psn, flight->psns);
	bitmap_andnot(flights->lost, flights->lost, flights->got, MU_REORDER_PSNS);
	atomic64_add(DIV_ROUND_UP(frames * flight->missing, flight->psns),
		     &peer->tracks[flight->lane].lost_packets);
	lane->flying -= flight->bytes;
}

static ktime_t mu_flight_silent_at(const struct mu_lane *lane, const struct mu_flight *flight)
{
	return ktime_add_ns(max(flight->since, lane->heard_at), mu_lane_silence(lane));
}

/* Return: whether @flight is lost. If not, the deadline allows for it. */
static bool mu_flight_judge(struct mu_flights *flights, const struct mu_flight *flight,
			    const struct mu_review *review)
{
	const struct mu_lane *lane = &flights->lanes[flight->lane];
	bool responses = flight->fetches && (s32)(flight->psn - review->reached) < 0;
	ktime_t time;

	if (flight->parked || !flight->since)
		return false;

	if ((s32)(lane->passed[responses] - flight->serial) < 0) {
		mu_flights_expect(flights, mu_flight_silent_at(lane, flight));
		return false;
	}

	time = ktime_add_ns(flight->since, mu_lane_patience(lane));
	if (!ktime_before(review->now, time))
		return true;
	mu_flights_expect(flights, time);
	return false;
}

/* All that the responder has is got, but for what only a response can get. */
static void mu_flights_learn(struct mu_flights *flights, const struct mu_review *review)
{
	DECLARE_BITMAP(there, MU_REORDER_PSNS);

	if (review->waiting || review->reached != flights->base) {
		if (review->waiting)
			bitmap_copy(there, review->waiting, MU_REORDER_PSNS);
		else
			bitmap_zero(there, MU_REORDER_PSNS);
		bitmap_set(there, 0, mu_flights_bit(flights, review->reached));
		bitmap_andnot(there, there, flights->fetched, MU_REORDER_PSNS);
		bitmap_or(flights->got, flights->got, there, MU_REORDER_PSNS);
	}
	if (mu_flights_have_losses(flights))
		bitmap_andnot(flights->lost, flights->lost, flights->got, MU_REORDER_PSNS);
}

/* Takes off what has arrived or is lost. Return: whether anything has arrived. */
bool mu_flights_review(struct mu_flights *flights, const struct mu_review *review)
{
	struct mu_flight *flight, *end = flights->all + flights->count, *kept = flights->all;
	bool arrived = false;

	mu_flights_learn(flights, review);
	for (flight = flights->all; flight != end; flight++)
		arrived |= mu_flight_update(flights, flight, review);

	flights->deadline = KTIME_MAX;
	for (flight = flights->all; flight != end; flight++) {
		struct mu_lane *lane = &flights->lanes[flight->lane];

		if (!flight->missing) {
			lane->flying -= flight->bytes;
		} else if (mu_flight_judge(flights, flight, review)) {
			mu_flight_lose(flights, review->peer, flight);
			mu_lane_lost(lane, flight->sent_at, review->now);
			flights->suspect = flight->lane;
		} else {
			*kept++ = *flight;
		}
	}
	flights->count = kept - flights->all;
	return arrived;
}

/* Whether the answer to something that was sent again is on its way. */
bool mu_flights_are_repairing(const struct mu_flights *flights)
{
	const struct mu_flight *flight;

	for (flight = flights->all; flight != flights->all + flights->count; flight++)
		if (flight->again && !flight->parked)
			return true;
	return false;
}

/* Our own host had no room for it. */
void mu_flights_drop_newest(struct mu_flights *flights, struct mu_peer *peer)
{
	const struct mu_flight *flight = &flights->all[--flights->count];

	mu_flight_lose(flights, peer, flight);
	mu_lane_lost(&flights->lanes[flight->lane], flight->sent_at, flight->sent_at);
}

/* Something has come twice. If a loss was the cause, it was none. */
void mu_flights_mistaken(struct mu_flights *flights)
{
	if (flights->suspect != MU_MAX_TRACKS)
		mu_lane_mistaken(&flights->lanes[flights->suspect]);
	flights->suspect = MU_MAX_TRACKS;
}

/* All on @lane is to be sent again. The next review sets the deadline right. */
void mu_flights_abandon(struct mu_flights *flights, struct mu_peer *peer, unsigned int lane)
{
	struct mu_flight *flight, *end = flights->all + flights->count, *kept = flights->all;

	for (flight = flights->all; flight != end; flight++) {
		if (flight->lane == lane)
			mu_flight_lose(flights, peer, flight);
		else
			*kept++ = *flight;
	}
	flights->count = kept - flights->all;
	flights->suspect = MU_MAX_TRACKS;
}

/* Return: the newest flight that @lane owes an answer to, if it has been silent too long. */
const struct mu_flight *mu_flights_overdue(const struct mu_flights *flights, unsigned int lane,
					   ktime_t now)
{
	const struct mu_flight *flight, *newest = NULL;
	bool silent = false;

	for (flight = flights->all; flight != flights->all + flights->count; flight++) {
		if (flight->lane != lane || flight->parked || !flight->since)
			continue;
		silent |= !ktime_before(now, mu_flight_silent_at(&flights->lanes[lane], flight));
		newest = flight;
	}
	return silent ? newest : NULL;
}
