// Listening, connecting and disconnecting.
#include "cm.h"

enum { REJECTED_BY_CONSUMER = 28, VENDOR_OPTION_NOT_SUPPORTED = 35 };

EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	int error = id ? TELL(CALL_CM_LISTEN, id_handle(id), backlog) : EINVAL;
	return result_of(error ? error : update_route(id));
}

// offer makes a connect or an accept. It returns an errno or 0.
static int offer(enum call what, struct rdma_cm_id *id, const struct rdma_conn_param *given)
{
	enum { MOST_RETRIES = 7 };
	if (!id || (!given && !id->qp))
		return EINVAL;
	struct rdma_conn_param p = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = MOST_RETRIES,
		.rnr_retry_count = MOST_RETRIES,
	};
	if (given)
		p = *given;
	if (id->qp) {
		p.qp_num = id->qp->qp_num;
		p.srq = id->qp->srq != NULL;
	}
	return TELL(what, id_handle(id), qp_handle(id), (word)p.private_data, p.private_data ? p.private_data_len : 0, p.initiator_depth,
		    p.responder_resources, p.flow_control, p.retry_count, p.rnr_retry_count, p.srq, p.qp_num);
}

EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	return complete(id, offer(CALL_CM_CONNECT, id, parameters));
}

EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	int error = offer(CALL_CM_ACCEPT, id, parameters);
	if (error || id->qp_type == IBV_QPT_UD) // the answer to a look-up is its end
		return result_of(error);
	if (id->qp)
		id->qp->state = IBV_QPS_RTS;
	return complete(id, 0);
}

static int reject(struct rdma_cm_id *id, const void *private_data, uint8_t bytes, word reason)
{
	return result_of(TELL(CALL_CM_REJECT, id_handle(id), (word)private_data, private_data ? bytes : 0, reason));
}

EXPORT int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t bytes)
{
	return reject(id, private_data, bytes, REJECTED_BY_CONSUMER);
}

EXPORT int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t bytes)
{
	return reject(id, private_data, bytes, VENDOR_OPTION_NOT_SUPPORTED);
}

EXPORT int rdma_establish(struct rdma_cm_id *id)
{
	return result_of(qp_handle(id) ? EINVAL : TELL(CALL_CM_ESTABLISH, id_handle(id), 0));
}

EXPORT int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	return result_of(TELL(CALL_CM_NOTIFY, id_handle(id), event));
}

EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	int error = id && id->verbs ? fail_qp(id) : EINVAL;
	return complete(id, error ? error : TELL(CALL_CM_DISCONNECT, id_handle(id)));
}
