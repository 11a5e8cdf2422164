// Making, changing and destroying queue pairs.
#include "objects.h"

#include <endian.h>

struct capacities {
	word send_wrs, recv_wrs, send_sges, recv_sges, inline_bytes;
};

static struct ibv_qp_cap cap_of(struct capacities c)
{
	return (struct ibv_qp_cap){c.send_wrs, c.recv_wrs, c.send_sges, c.recv_sges, c.inline_bytes};
}

static int check_extensions(const struct ibv_qp_init_attr_ex *attr)
{
	const word operations = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_SEND |
				IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	const uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	if (attr->comp_mask & ~known || (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags))
		return EOPNOTSUPP;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS && attr->send_ops_flags & ~operations)
		return EOPNOTSUPP;
	return attr->comp_mask & IBV_QP_INIT_ATTR_PD && attr->pd && attr->send_cq && attr->recv_cq ? 0 : EINVAL;
}

struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	int error = check_extensions(attr);
	struct qp *qp = error ? NULL : calloc(1, sizeof *qp);
	if (!qp)
		return made(qp, error ? error : ENOMEM);
	struct {
		word handle, qpn;
		struct capacities granted;
	} pair = {0};
	const struct ibv_qp_cap *cap = &attr->cap;
	error = ASK(CALL_CREATE_QP, &pair, attr->pd->handle, (word)qp, attr->qp_type, attr->send_cq->handle, attr->recv_cq->handle,
		    attr->srq ? attr->srq->handle : 0, attr->sq_sig_all, cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge,
		    cap->max_recv_sge, cap->max_inline_data);
	if (error)
		return made(qp, error);
	attr->cap = cap_of(pair.granted);
	qp->verbs.qp_base = (struct ibv_qp){
		.context = context,
		.qp_context = attr->qp_context,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.handle = pair.handle,
		.qp_num = pair.qpn,
		.state = IBV_QPS_RESET,
		.qp_type = attr->qp_type,
	};
	qp->is_extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	extend_qp(&qp->verbs);
	return &qp->verbs.qp_base;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex attr = {
		init->qp_context, init->send_cq, init->recv_cq, init->srq, init->cap, init->qp_type, init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd,
	};
	struct ibv_qp *qp = create_qp_ex(pd->context, &attr);
	init->cap = attr.cap;
	return qp;
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return ((struct qp *)qp)->is_extended ? (struct ibv_qp_ex *)qp : NULL;
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;
	int error = TELL(CALL_MODIFY_QP, qp->handle, mask, path->port_num, attr->qp_state, attr->path_mtu, attr->qkey, attr->rq_psn,
			 attr->sq_psn, attr->dest_qp_num, attr->qp_access_flags, path->dlid, path->sl,
			 be64toh(path->grh.dgid.global.interface_id), path->is_global, attr->pkey_index, attr->port_num,
			 attr->max_rd_atomic, attr->max_dest_rd_atomic, attr->min_rnr_timer, attr->timeout, attr->retry_cnt,
			 attr->rnr_retry);
	if (error)
		errno = error;
	else if (mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return error;
}

struct ibv_qp_attr qp_attr_of(const struct qp_attributes *a)
{
	struct ibv_qp_attr attr = {
		.qp_state = a->state,
		.cur_qp_state = a->state,
		.path_mtu = a->mtu,
		.qkey = a->qkey,
		.rq_psn = a->recv_psn,
		.sq_psn = a->send_psn,
		.dest_qp_num = a->peer_qpn,
		.qp_access_flags = a->access,
		.ah_attr = {.dlid = a->peer_lid, .sl = a->sl, .is_global = a->is_global, .port_num = a->port},
		.pkey_index = a->pkey_index,
		.max_rd_atomic = a->initiator_depth,
		.max_dest_rd_atomic = a->responder_resources,
		.min_rnr_timer = a->rnr_timer,
		.port_num = a->port,
		.timeout = a->timeout,
		.retry_cnt = a->retry,
		.rnr_retry = a->rnr_retry,
	};
	attr.ah_attr.grh.dgid.global.interface_id = htobe64(a->peer_guid);
	return attr;
}

EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init)
{
	(void)mask;
	struct {
		struct qp_attributes attributes;
		struct capacities capacities;
		word signals_all;
	} facts = {0};
	int error = QUERY(CALL_QUERY_QP, &facts, qp->handle);
	if (error)
		return error;
	qp->state = facts.attributes.state;
	*attr = qp_attr_of(&facts.attributes);
	attr->cap = cap_of(facts.capacities);
	*init = (struct ibv_qp_init_attr){qp->qp_context, qp->send_cq, qp->recv_cq, qp->srq, attr->cap, qp->qp_type, (int)facts.signals_all};
	return 0;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	await_balance(&qp->events_completed);
	word *batch = ((struct qp *)qp)->sends.words;
	int error = destroy(qp, qp->handle);
	if (!error)
		free(batch);
	return error;
}
