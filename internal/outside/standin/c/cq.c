// Completion queues, polled in the old way and the extended one.
#include "objects.h"

#include <endian.h>

enum { MOST_AT_ONCE = 64 };

struct harvest {
	word count, left;
	struct completion completions[MOST_AT_ONCE];
};

// take needs no call while the queue is known to be empty. It returns the count, or minus an errno.
static int take(struct cq *cq, int most, struct harvest *harvest)
{
	struct strand *self = lockstep();
	if (!self)
		return -ENODEV;
	if (cq->empty_at == news)
		return 0;
	int error = exchange(self, &(struct request){CALL_POLL_CQ, WORDS(cq->verbs.handle, most), INTO(harvest)});
	if (error)
		return -error;
	if (harvest->left == 0)
		cq->empty_at = news;
	if (harvest->count > 0) {
		note_progress(self);
		fire_timers(self);
	}
	return (int)harvest->count;
}

// A poll that finds nothing lets time pass. What comes meanwhile is for the next one.
static void note_if_none(struct cq *cq, int count)
{
	struct strand *self = current_strand();
	if (count <= 0 && self) {
		note_look(self, &cq->lap);
		look_in_vain(self);
	}
}

static struct ibv_wc wc_of(const struct completion *c)
{
	return (struct ibv_wc){
		.wr_id = c->id,
		.status = c->status,
		.opcode = c->opcode,
		.vendor_err = c->vendor_error,
		.byte_len = c->bytes,
		.imm_data = htobe32(c->immediate),
		.qp_num = c->qpn,
		.src_qp = c->source_qpn,
		.wc_flags = c->flags,
		.slid = c->slid,
		.sl = c->sl,
	};
}

int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *into)
{
	struct harvest harvest;
	int done = 0;
	int count = MOST_AT_ONCE;
	while (count == MOST_AT_ONCE && done < most) {
		count = take((struct cq *)cq, most - done < MOST_AT_ONCE ? most - done : MOST_AT_ONCE, &harvest);
		for (int i = 0; i < count; i++)
			into[done++] = wc_of(&harvest.completions[i]);
	}
	note_if_none((struct cq *)cq, done);
	return done == 0 && count < 0 ? count : done;
}

static int next_poll(struct ibv_cq_ex *verbs)
{
	struct cq *cq = (struct cq *)verbs;
	struct harvest harvest;
	int count = take(cq, 1, &harvest);
	if (count <= 0)
		return count == 0 ? ENOENT : -count;
	cq->current = harvest.completions[0];
	verbs->wr_id = cq->current.id;
	verbs->status = cq->current.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	(void)attr;
	int error = next_poll(cq);
	note_if_none((struct cq *)cq, !error);
	return error;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	(void)cq;
}

#define DEFINE_READ(name, type, value)                                                                                 \
	static type read_##name(struct ibv_cq_ex *cq)                                                                  \
	{                                                                                                              \
		const struct completion *c = &((struct cq *)cq)->current;                                              \
		(void)c;                                                                                               \
		return value;                                                                                          \
	}

DEFINE_READ(opcode, enum ibv_wc_opcode, c->opcode)
DEFINE_READ(vendor_err, uint32_t, c->vendor_error)
DEFINE_READ(byte_len, uint32_t, c->bytes)
DEFINE_READ(imm_data, __be32, htobe32(c->immediate))
DEFINE_READ(qp_num, uint32_t, c->qpn)
DEFINE_READ(src_qp, uint32_t, c->source_qpn)
DEFINE_READ(wc_flags, unsigned, c->flags)
DEFINE_READ(slid, uint32_t, c->slid)
DEFINE_READ(sl, uint8_t, c->sl)
DEFINE_READ(dlid_path_bits, uint8_t, 0)
DEFINE_READ(completion_ts, uint64_t, c->time / NANOSECOND)

struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	if (attr->wc_flags & ~(word)(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP))
		return made(NULL, EOPNOTSUPP);
	if (attr->comp_vector >= (uint32_t)context->num_comp_vectors)
		return made(NULL, EINVAL);
	struct cq *cq = calloc(1, sizeof *cq);
	struct {
		word handle, entries;
	} queue = {0};
	word channel = attr->channel ? ((struct channel *)attr->channel)->handle : 0;
	int error = cq ? ASK(CALL_CREATE_CQ, &queue, handle_of(context), (word)cq, attr->cqe, channel) : ENOMEM;
	if (error)
		return made(cq, error);
	cq->empty_at = news;
	cq->verbs = (struct ibv_cq_ex){
		.context = context,
		.channel = attr->channel,
		.cq_context = attr->cq_context,
		.handle = queue.handle,
		.cqe = (int)queue.entries,
		.start_poll = start_poll,
		.next_poll = next_poll,
		.end_poll = end_poll,
		.read_opcode = read_opcode,
		.read_vendor_err = read_vendor_err,
		.read_byte_len = read_byte_len,
		.read_imm_data = read_imm_data,
		.read_qp_num = read_qp_num,
		.read_src_qp = read_src_qp,
		.read_wc_flags = read_wc_flags,
		.read_slid = read_slid,
		.read_sl = read_sl,
		.read_dlid_path_bits = read_dlid_path_bits,
		.read_completion_ts = read_completion_ts,
	};
	return &cq->verbs;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context, struct ibv_comp_channel *channel,
				    int vector)
{
	struct ibv_cq_init_attr_ex attr = {.cqe = entries, .cq_context = cq_context, .channel = channel, .comp_vector = vector};
	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int entries)
{
	word granted = 0;
	int error = ASK(CALL_RESIZE_CQ, &granted, cq->handle, entries);
	if (!error)
		cq->cqe = (int)granted;
	return error;
}

int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return inquire(&(struct request){CALL_NOTIFY_CQ, WORDS(cq->handle, solicited_only)}); // polling loops arm a queue over and over
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	await_balance(&cq->comp_events_completed);
	await_balance(&cq->async_events_completed);
	return destroy(cq, cq->handle);
}
