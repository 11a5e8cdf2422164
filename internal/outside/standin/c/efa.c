// libefa. Its structures grow from release to release, and a program may be newer than the headers here.
#include "objects.h"

#include <endian.h>
#include <string.h>

enum { CAN_READ = 1, CAN_RETRY_RNR = 2, TELLS_SENDERS_GID = 4, CAN_WRITE = 8, UNKNOWN_SENDER = 0xffff };

static int fill(void *attr, uint32_t room, const void *facts, size_t bytes)
{
	memset(attr, 0, room);
	memcpy(attr, facts, room < bytes ? room : bytes);
	return 0;
}

EXPORT int efadv_query_device(struct ibv_context *context, struct efadv_device_attr *attr, uint32_t room)
{
	(void)context;
	const struct device_facts *facts = device_facts();
	if (!facts->is_efa)
		return EOPNOTSUPP;
	struct efadv_device_attr all = {
		.max_sq_wr = facts->most_wrs,
		.max_rq_wr = 2 * facts->most_wrs,
		.max_sq_sge = facts->most_send_sges,
		.max_rq_sge = facts->most_recv_sges,
		.inline_buf_size = facts->most_inline,
		.device_caps = CAN_RETRY_RNR | TELLS_SENDERS_GID | (facts->reads ? CAN_READ : 0) | (facts->writes ? CAN_WRITE : 0),
		.max_rdma_size = facts->reads ? 1 << 30 : 0,
	};
	return fill(attr, room, &all, sizeof all);
}

EXPORT int efadv_query_ah(struct ibv_ah *ah, struct efadv_ah_attr *attr, uint32_t room)
{
	struct efadv_ah_attr all = {.ahn = ((struct ah *)ah)->number};
	return device_facts()->is_efa ? fill(attr, room, &all, sizeof all) : EOPNOTSUPP;
}

EXPORT struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
					 struct efadv_qp_init_attr *efa, uint32_t bytes)
{
	(void)bytes;
	if (attr->qp_type != IBV_QPT_DRIVER || efa->driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD)
		return made(NULL, EINVAL);
	return create_qp_ex(context, attr);
}

EXPORT struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint32_t type)
{
	if (attr->qp_type != IBV_QPT_DRIVER || type != EFADV_QP_DRIVER_TYPE_SRD)
		return made(NULL, EINVAL);
	return ibv_create_qp(pd, attr);
}

static int read_sgid(struct efa_cq *efa, union ibv_gid *gid)
{
	const struct cq *cq = CONTAINER(efa, struct cq, efa);
	if (cq->current.slid != UNKNOWN_SENDER)
		return -ENOENT;
	ibv_query_gid(cq->verbs.context, 1, 0, gid); // for the subnet's prefix
	gid->global.interface_id = htobe64(cq->current.source_guid);
	return 0;
}

static bool is_unsolicited(struct efa_cq *efa)
{
	(void)efa;
	return false;
}

struct efadv_cq_init_attr;

EXPORT struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
					 struct efadv_cq_init_attr *efa, uint32_t bytes)
{
	(void)efa;
	(void)bytes;
	return device_facts()->is_efa ? create_cq_ex(context, attr) : made(NULL, EOPNOTSUPP);
}

EXPORT struct efadv_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *verbs)
{
	struct cq *cq = (struct cq *)verbs;
	cq->efa = (struct efa_cq){.read_sgid = read_sgid, .is_unsolicited = is_unsolicited};
	return (struct efadv_cq *)&cq->efa;
}
