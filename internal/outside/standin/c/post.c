// Posting lists of work requests.
#include "objects.h"

#include <endian.h>
#include <string.h>

void clear_batch(struct batch *batch)
{
	batch->count = 0;
	batch->overflowed = false;
}

// grow returns room for some more bytes, in whole words; or NULL, after which the batch cannot be posted.
static void *grow(struct batch *batch, size_t bytes)
{
	size_t count = batch->count + (bytes + sizeof(word) - 1) / sizeof(word);
	if (count > batch->room) {
		word *larger = reallocarray(batch->words, 2 * count, sizeof(word));
		batch->overflowed |= !larger;
		if (!larger)
			return NULL;
		batch->words = larger;
		batch->room = 2 * count;
	}
	void *room = batch->words + batch->count;
	batch->count = count;
	return room;
}

static void add(struct batch *batch, const void *bytes, size_t count)
{
	void *room = grow(batch, count);
	if (room)
		memcpy(room, bytes, count);
}

void add_send(struct batch *batch, struct send send)
{
	batch->last = batch->count;
	add(batch, &send, sizeof send);
}

struct send *last_send(struct batch *batch)
{
	static struct send spoilt;
	batch->overflowed |= batch->count == 0;
	return batch->overflowed ? &spoilt : (struct send *)(batch->words + batch->last);
}

static void add_places(struct batch *batch, const struct ibv_sge *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add(batch, (word[]){list[i].addr, list[i].length, list[i].lkey}, 3 * sizeof(word));
}

static void add_inline(struct batch *batch, const struct ibv_sge *list, size_t count)
{
	size_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += list[i].length;
	last_send(batch)->inline_bytes = bytes;
	char *room = bytes <= device_facts()->most_inline ? grow(batch, bytes) : NULL; // ibsim refuses more by its count
	for (size_t i = 0; room && i < count; i++) {
		memcpy(room, (const void *)list[i].addr, list[i].length);
		room += list[i].length;
	}
}

void add_segments(struct batch *batch, const struct ibv_sge *list, size_t count)
{
	struct send *send = last_send(batch);
	if (send->opcode > IBV_WR_SEND_WITH_IMM) // only sends and writes have bytes to go inline
		send->flags &= ~(word)IBV_SEND_INLINE;
	if (send->flags & IBV_SEND_INLINE) {
		add_inline(batch, list, count);
	} else {
		send->segments = count;
		add_places(batch, list, count);
	}
}

static int post_batch(enum call what, word queue, const struct batch *batch, bool all_or_none, word *posted)
{
	return batch->overflowed ? ENOMEM : ASK(what, posted, queue, (word)batch->words, batch->count, all_or_none);
}

int post_sends(struct qp *qp, bool all_or_none, word *posted)
{
	return post_batch(CALL_POST_SEND, qp->verbs.qp_base.handle, &qp->sends, all_or_none, posted);
}

static struct send send_of(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	struct send send = {.id = wr->wr_id, .opcode = wr->opcode, .flags = wr->send_flags, .immediate = be32toh(wr->imm_data)};
	if (qp->qp_type != IBV_QPT_RC) {
		send.ah = wr->wr.ud.ah ? wr->wr.ud.ah->handle : 0;
		send.remote_qpn = wr->wr.ud.remote_qpn;
		send.remote_qkey = wr->wr.ud.remote_qkey;
	} else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		send.remote_address = wr->wr.atomic.remote_addr;
		send.rkey = wr->wr.atomic.rkey;
		send.compare_add = wr->wr.atomic.compare_add;
		send.swap = wr->wr.atomic.swap;
	} else {
		send.remote_address = wr->wr.rdma.remote_addr;
		send.rkey = wr->wr.rdma.rkey;
	}
	return send;
}

// A list that claims more segments than any queue takes is not read. ibsim refuses it by its count.
static bool is_sane(int segments)
{
	return segments >= 0 && (word)segments <= device_facts()->most_recv_sges;
}

int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;
	clear_batch(&qp->sends);
	for (const struct ibv_send_wr *one = wr; one; one = one->next) {
		add_send(&qp->sends, send_of(verbs, one));
		if (is_sane(one->num_sge))
			add_segments(&qp->sends, one->sg_list, one->num_sge);
		else
			last_send(&qp->sends)->segments = UINT32_MAX;
	}
	word posted = 0;
	int error = post_sends(qp, false, &posted);
	for (; error && wr && posted > 0; posted--)
		wr = wr->next;
	if (error)
		*bad = wr;
	return error;
}

static int post_receives(word queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct batch batch = {0};
	for (const struct ibv_recv_wr *one = wr; one; one = one->next) {
		add(&batch, &(struct receive){one->wr_id, (uint32_t)one->num_sge}, sizeof(struct receive));
		if (is_sane(one->num_sge))
			add_places(&batch, one->sg_list, one->num_sge);
	}
	word posted = 0;
	int error = post_batch(CALL_POST_RECV, queue, &batch, false, &posted);
	free(batch.words);
	for (; error && wr && posted > 0; posted--)
		wr = wr->next;
	if (error)
		*bad = wr;
	return error;
}

int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_receives(qp->handle, wr, bad);
}

int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_receives(srq->handle, wr, bad);
}
