// The verbs' objects that librdmacm makes for an id.
#include "cm.h"

static struct {
	word pid; // a child of a fork has no use of its parent's objects
	struct ibv_context *context;
	struct ibv_pd *pd;
} shared;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

static int open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	shared.context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
	ibv_free_device_list(devices);
	shared.pd = shared.context ? ibv_alloc_pd(shared.context) : NULL;
	shared.pid = identity.pid;
	return shared.pd ? 0 : ENODEV;
}

static int open_device_once(void)
{
	pthread_mutex_lock(&opening);
	int error = shared.pd && shared.pid == identity.pid ? 0 : open_device();
	pthread_mutex_unlock(&opening);
	return error;
}

int attach_device(struct rdma_cm_id *id)
{
	int error = open_device_once();
	if (error)
		return error;
	id->verbs = shared.context;
	id->pd = shared.pd;
	id->port_num = 1;
	return 0;
}

EXPORT struct ibv_context **rdma_get_devices(int *count)
{
	struct ibv_context **list = calloc(2, sizeof(struct ibv_context *));
	list = made(list, list ? open_device_once() : ENOMEM);
	if (list)
		list[0] = shared.context;
	if (count)
		*count = list != NULL;
	return list;
}

EXPORT void rdma_free_devices(struct ibv_context **list)
{
	free(list);
}

static void drop_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
	if (*cq)
		ibv_destroy_cq(*cq);
	if (*channel)
		ibv_destroy_comp_channel(*channel);
	*cq = NULL;
	*channel = NULL;
}

static void drop_cqs(struct rdma_cm_id *id)
{
	drop_cq(&id->send_cq, &id->send_cq_channel);
	drop_cq(&id->recv_cq, &id->recv_cq_channel);
}

// provide_cq fills in a queue that the program has left out with the id's own, which it makes if need be. It returns an errno or 0.
static int provide_cq(struct rdma_cm_id *id, struct ibv_cq **given, uint32_t entries, struct ibv_cq **own, struct ibv_comp_channel **channel)
{
	if (*given)
		return *own && *own != *given ? EINVAL : 0;
	if (!*own && entries > 0) {
		*channel = ibv_create_comp_channel(id->verbs);
		*own = *channel ? ibv_create_cq(id->verbs, (int)entries, id, *channel, 0) : NULL;
		if (!*own)
			return errno;
	}
	*given = *own;
	return 0;
}

static int make_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int error = provide_cq(id, &attr->recv_cq, attr->cap.max_recv_wr, &id->recv_cq, &id->recv_cq_channel);
	if (!error)
		error = provide_cq(id, &attr->send_cq, attr->cap.max_send_wr, &id->send_cq, &id->send_cq_channel);
	if (error)
		return error;
	if (!attr->srq)
		attr->srq = id->srq;
	struct ibv_qp *qp = create_qp_ex(id->verbs, attr);
	if (!qp)
		return errno;
	error = TELL(CALL_CM_PREPARE_QP, id_handle(id), qp->handle);
	if (error) {
		ibv_destroy_qp(qp);
		return error;
	}
	qp->state = id->qp_type == IBV_QPT_UD ? IBV_QPS_RTS : IBV_QPS_INIT;
	id->qp = qp;
	id->pd = qp->pd;
	return 0;
}

EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	if (!id || !attr || !id->verbs || id->qp)
		return fail_with(EINVAL);
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	int error = attr->pd->context == id->verbs ? make_qp(id, attr) : EINVAL;
	if (error)
		drop_cqs(id);
	return result_of(error);
}

EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	if (!init)
		return fail_with(EINVAL);
	struct ibv_qp_init_attr_ex attr = {
		init->qp_context, init->send_cq, init->recv_cq, init->srq, init->cap, init->qp_type, init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd,
	};
	if (rdma_create_qp_ex(id, &attr) < 0)
		return -1;
	*init = (struct ibv_qp_init_attr){attr.qp_context, attr.send_cq, attr.recv_cq, attr.srq, attr.cap, attr.qp_type, attr.sq_sig_all};
	return 0;
}

EXPORT void rdma_destroy_qp(struct rdma_cm_id *id)
{
	if (!id || !id->qp)
		return;
	ibv_destroy_qp(id->qp);
	id->qp = NULL;
	drop_cqs(id);
}

int fail_qp(struct rdma_cm_id *id)
{
	return id->qp ? ibv_modify_qp(id->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) : 0;
}

EXPORT int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	struct {
		word mask;
		struct qp_attributes attributes;
	} step = {0};
	int error = attr && mask ? ASK(CALL_CM_QP_ATTRIBUTES, &step, id_handle(id), attr->qp_state) : EINVAL;
	if (error)
		return fail_with(error);
	*attr = qp_attr_of(&step.attributes);
	*mask = (int)step.mask;
	return 0;
}

EXPORT int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	if (!id || !attr || !id->verbs || !(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE))
		return fail_with(EINVAL);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	struct ibv_srq *srq = create_srq_ex(id->verbs, attr);
	if (!srq)
		return -1;
	id->srq = srq;
	return 0;
}

EXPORT int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	if (!init)
		return fail_with(EINVAL);
	struct ibv_srq_init_attr_ex attr = {
		.srq_context = init->srq_context,
		.attr = init->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = pd,
	};
	int result = rdma_create_srq_ex(id, &attr);
	init->attr = attr.attr;
	return result;
}

EXPORT void rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (!id || !id->srq)
		return;
	ibv_destroy_srq(id->srq);
	id->srq = NULL;
}
