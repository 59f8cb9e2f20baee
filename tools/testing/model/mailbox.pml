/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The protocol of <rdma/mu-mailbox.h>, for spin. Each access to shared memory is
 * a step of its own. Memory is sequentially consistent, so the model checks the
 * order of the steps and not the barriers that keep it.
 *
 * Request i holds i + 1, and all of them land in one buffer. The last is a SEND or a
 * WRITE, and the others are SENDs. Each FAULT_* leaves out one precaution, and must be
 * caught. FAULT_NO_CLAIM is a receiver that copies first and commits afterwards.
 */
/* Enough to use a slot again, in the same opening and in another. */
#define MESSAGES	2
#define SLOTS		1
#define OPENINGS	2

/* A word is one byte here, so that it is loaded and compared in one step. */
#define WORD(index, epoch)	((index) << 4 | (epoch) << 2 | 1)
#define INDEX(word)		((word) >> 4)
#define CLAIMED			2
#define OPENING(word)		((word) & 13)
#define IS_OPEN(word)		((word) & 1)

/* Mapped memory. */
byte producer, sender_word, receiver_word, delivered;
byte seq[SLOTS], data[SLOTS], buffer;
chan send_cq = [MESSAGES] of { byte };
chan recv_cq = [MESSAGES] of { byte };
bool send_armed, recv_armed, send_counted, recv_counted;

/* The kernel's own. */
bool tx_locked, rx_locked, sender_open, receiver_open, scheduled;
byte epoch, sq_consumer, rq_consumer, committed, at;
bool copying, awaits_commit;
bool send_event, recv_event;

/* The processes' own. */
byte opening, msgs_end, completed, received, sends = MESSAGES;
bool sender_asleep, receiver_asleep, in_kernel, killed;

inline lock(held) { atomic { !held -> held = true } }

inline interrupt(armed, event)
{
	d_step { event = event || armed; armed = false }
}

/* No request overwrites a later one, and none is placed twice. */
inline place(value)
{
	d_step {
		assert(value >= buffer);
#ifndef FAULT_NO_CLAIM
		assert(value == buffer + 1);
#endif
		buffer = value
	}
}

inline end_inbox()
{
	if
	:: receiver_open ->
		d_step {
			copying = (receiver_word & CLAIMED) != 0;
			rq_consumer = rq_consumer + INDEX(receiver_word) + copying - committed;
			committed = INDEX(receiver_word) + copying;
			receiver_word = 0;
			receiver_open = false
		}
		recv_counted = false
	:: else
	fi
}

inline complete_send()
{
	d_step { send_cq!sq_consumer; sq_consumer++ }
	interrupt(send_armed, send_event)
}

inline close_outbox()
{
	if
	:: sender_open ->
		lock(rx_locked);
		end_inbox();
		d_step { at = committed - copying; awaits_commit = copying; rx_locked = false }
		d_step {
			sq_consumer = INDEX(sender_word);
			sender_word = 0;
			sender_open = false
		}
#ifdef FAULT_NO_WAIT
		d_step { at = committed; awaits_commit = false }
#endif
		do
#ifndef FAULT_RESEND
		:: sq_consumer < at -> complete_send()
#endif
		:: else -> break
		od;
		send_counted = false
	:: else
	fi
}

/* The doorbell or the worker. */
inline run_queue()
{
	lock(tx_locked);
	close_outbox();

	at = producer;
	do
	:: !awaits_commit && sq_consumer < at ->
		lock(rx_locked);
		assert(rq_consumer == sq_consumer);
		place(sq_consumer + 1);
		if
		:: sq_consumer < sends ->
			d_step { recv_cq!rq_consumer; rq_consumer++ }
			interrupt(recv_armed, recv_event)
		:: else
		fi;
		rx_locked = false;
		complete_send()
	:: else -> break
	od;
	atomic { at = 0; tx_locked = false }
}

/* MU_DOORBELL_COMMIT. The rest of the queue is left to the worker here. */
inline commit_doorbell()
{
	atomic { !rx_locked -> copying = false }
	lock(tx_locked);
	close_outbox();
	if
	:: awaits_commit -> awaits_commit = false; complete_send()
	:: else
	fi;
	atomic { at = 0; scheduled = true; tx_locked = false }
}

inline open_mailbox()
{
	lock(tx_locked);
	lock(rx_locked);
	if
	:: !sender_open && sq_consumer == producer && !copying ->
		send_counted = true;
		recv_counted = true;
		if
#ifdef FAULT_OPEN_ARMED
		:: true ->
#else
		:: !send_armed && !recv_armed ->
#endif
			d_step {
				epoch++;
				committed = sq_consumer;
				receiver_open = true;
				receiver_word = WORD(sq_consumer, epoch)
			}
			d_step { sender_open = true; sender_word = WORD(sq_consumer, epoch) }
		:: else -> d_step { send_counted = false; recv_counted = false }
		fi
	:: else
	fi;
	d_step { rx_locked = false; tx_locked = false }
}

/*
 * The timer, or a sender whose poll has timed out, may close the mailbox at any time. The
 * model forbids that while a process sleeps, since its event must not have to wait for them.
 */
active proctype worker()
{
	do
	:: atomic { scheduled -> scheduled = false }; run_queue()
	:: sender_open && (!sender_asleep || send_event) && (!receiver_asleep || recv_event) ->
		run_queue()
	/* The receiver's QP sends, and the kernel completes what it may be answering. */
	:: d_step { !tx_locked && receiver_open && sender_open &&
		    INDEX(receiver_word) > INDEX(sender_word) -> tx_locked = true;
		    at = INDEX(receiver_word) }
		d_step { sq_consumer = INDEX(sender_word); sender_word = 0 }
		do
		:: sq_consumer < at -> complete_send()
		:: else -> break
		od;
		atomic { sender_word = WORD(sq_consumer, epoch); at = 0; tx_locked = false }
	od
}

active proctype poster()
{
	byte index, word;

	do
	:: index == MESSAGES -> break
	:: index < MESSAGES ->
		if
		:: !IS_OPEN(sender_word) && epoch < OPENINGS -> open_mailbox()
		:: true
		fi;
		d_step {
			word = sender_word;
			if
			:: IS_OPEN(word) && opening != OPENING(word) ->
				opening = OPENING(word);
				msgs_end = INDEX(word)
			:: else
			fi
		}
		if
		:: index == MESSAGES - 1 -> sends = index; producer = index + 1; run_queue()
		:: IS_OPEN(word) && msgs_end == index &&
		   (index == INDEX(word) || index - INDEX(delivered) < SLOTS) ->
			data[index % SLOTS] = index + 1;
			producer = index + 1;
			d_step {
				seq[index % SLOTS] = index << 4 | opening;
				msgs_end++
			}
#ifndef FAULT_NO_SECOND_LOOK
			if
			:: !IS_OPEN(sender_word) -> run_queue()
			:: else
			fi
#endif
		/* The mailbox is closed or full, or this SEND is too long. */
		:: producer = index + 1; run_queue()
		fi;
		d_step { index++; word = 0 }
	od
}

/* Completions come once each, in order, and only for bytes that have landed. */
inline complete(count, index)
{
	assert(index == count && buffer > index);
	count++
}

active proctype send_poller()
{
	byte word;
	bool slept;

	do
	:: atomic { send_cq?word -> complete(completed, word); word = 0 }
	:: atomic { OPENING(sender_word) == opening && IS_OPEN(sender_word) &&
		    INDEX(sender_word) < msgs_end && OPENING(delivered) == opening &&
		    INDEX(sender_word) < INDEX(delivered) -> word = sender_word }
#ifndef FAULT_SEND_ORDER
		if
		:: nempty(send_cq) -> goto lost
		:: empty(send_cq)
		fi;
#endif
		d_step {
			if
			:: sender_word == word ->
				sender_word = word + 16;
				complete(completed, INDEX(word))
			:: else
			fi
		}
lost:		word = 0
	:: d_step { !slept && completed < MESSAGES -> slept = true; send_armed = true }
		if
		:: send_counted -> run_queue()
		:: else
		fi;
		atomic {
			sender_asleep = empty(send_cq);
			!sender_asleep || send_event;
			sender_asleep = false
		}
	od
}

/* A kill takes effect at any step in user space. A stop is a kill that is undone. */
active proctype receiver() provided (!killed || in_kernel)
{
	byte word, copy;
	bool slept;

	do
	:: atomic { recv_cq?word -> complete(received, word); word = 0 }
	:: atomic { IS_OPEN(receiver_word) &&
		    seq[INDEX(receiver_word) % SLOTS] == receiver_word -> word = receiver_word }
		copy = data[INDEX(word) % SLOTS];
#ifndef FAULT_RECV_ORDER
		if
		:: nempty(recv_cq) -> goto lost
		:: empty(recv_cq)
		fi;
#endif
#ifdef FAULT_NO_CLAIM
		if
		:: receiver_word != word -> goto lost
		:: else
		fi;
		place(copy);
		atomic {
			if
			:: receiver_word == word -> receiver_word = word + 16; delivered = word + 16
			:: else -> goto lost
			fi
		}
#else
		atomic {
			if
#ifdef FAULT_NO_SWAP
			:: true ->
#else
			:: receiver_word == word ->
#endif
				receiver_word = word | CLAIMED
			:: else -> goto lost
			fi
		}
		place(copy);
		d_step {
			if
			:: receiver_word == (word | CLAIMED) -> receiver_word = word + 16
#ifndef FAULT_NO_COMMIT_CALL
			:: else -> in_kernel = true
#else
			:: else
#endif
			fi
		}
		if
		:: in_kernel -> commit_doorbell(); in_kernel = false
		:: else -> delivered = word + 16
		fi;
#endif
		d_step { complete(received, INDEX(word)) }
lost:		atomic { word = 0; copy = 0 }
	:: d_step { !slept && received < sends -> slept = true; recv_armed = true }
#ifndef FAULT_ARM_OPEN
		if
		:: recv_counted ->
			atomic { !rx_locked -> scheduled = scheduled || receiver_open; end_inbox() }
		:: else
		fi;
#endif
		atomic {
			receiver_asleep = empty(recv_cq);
			!receiver_asleep || recv_event;
			receiver_asleep = false
		}
	od
}

/* When nothing can move any more, all is done, unless the receiver stopped with a claim. */
active proctype final_check()
{
	if
	:: killed = true
	:: true
	fi;
	timeout;
	assert(killed && copying ||
	       completed == MESSAGES && buffer == MESSAGES && (killed || received == sends))
}
