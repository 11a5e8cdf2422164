// Shared receive queues.
#include "objects.h"

struct srq_facts {
	word handle, wrs, sges, limit;
};

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq *srq = calloc(1, sizeof *srq);
	struct srq_facts facts = {0};
	int error = srq ? ASK(CALL_CREATE_SRQ, &facts, pd->handle, (word)srq, init->attr.max_wr, init->attr.max_sge) : ENOMEM;
	if (error)
		return made(srq, error);
	*srq = (struct ibv_srq){.context = pd->context, .srq_context = init->srq_context, .pd = pd, .handle = facts.handle};
	init->attr.max_wr = facts.wrs;
	init->attr.max_sge = facts.sges;
	return srq;
}

struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	(void)context;
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
		return made(NULL, EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		return made(NULL, EINVAL);
	return ibv_create_srq(attr->pd, (struct ibv_srq_init_attr *)attr); // the one structure begins with the other
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	return mask == IBV_SRQ_LIMIT ? TELL(CALL_MODIFY_SRQ, srq->handle, attr->srq_limit) : EINVAL;
}

EXPORT int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct srq_facts facts = {0};
	int error = QUERY(CALL_QUERY_SRQ, &facts, srq->handle);
	*attr = (struct ibv_srq_attr){facts.wrs, facts.sges, facts.limit};
	return error;
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	await_balance(&srq->events_completed);
	return destroy(srq, srq->handle);
}
