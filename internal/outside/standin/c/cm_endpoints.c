// The short way to a connection: rdma_getaddrinfo, rdma_create_ep and rdma_get_request.
#include "cm.h"

#include <netdb.h>

static bool is_ipv4(const struct sockaddr *address, socklen_t length)
{
	return address && length >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET;
}

// Each address is a block of its own, since libfabric replaces them. It returns 0 or EAI_MEMORY.
static int set_address(struct sockaddr **to, socklen_t *length, const struct sockaddr *address)
{
	struct sockaddr_in *copy = realloc(*to, sizeof *copy);
	if (!copy)
		return EAI_MEMORY;
	*copy = *(const struct sockaddr_in *)address;
	*to = (struct sockaddr *)copy;
	*length = sizeof *copy;
	return 0;
}

static int set_source(struct rdma_addrinfo *info, const struct sockaddr *address)
{
	return set_address(&info->ai_src_addr, &info->ai_src_len, address);
}

static int set_destination(struct rdma_addrinfo *info, const struct sockaddr *address)
{
	return set_address(&info->ai_dst_addr, &info->ai_dst_len, address);
}

// look_up returns what getaddrinfo does.
static int look_up(struct rdma_addrinfo *info, const char *node, const char *service, const struct rdma_addrinfo *hints)
{
	bool is_datagram = hints->ai_qp_type ? hints->ai_qp_type == IBV_QPT_UD
					     : hints->ai_port_space == RDMA_PS_UDP || hints->ai_port_space == RDMA_PS_IPOIB;
	struct addrinfo wanted = {
		.ai_flags = (hints->ai_flags & RAI_PASSIVE ? AI_PASSIVE : 0) | (hints->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
		.ai_family = hints->ai_family,
		.ai_socktype = is_datagram ? SOCK_DGRAM : SOCK_STREAM,
	};
	struct addrinfo *found = NULL;
	int error = getaddrinfo(node, service, &wanted, &found);
	if (error)
		return error;
	info->ai_flags = hints->ai_flags & RAI_PASSIVE;
	info->ai_family = AF_INET;
	if (!info->ai_qp_type)
		info->ai_qp_type = is_datagram ? IBV_QPT_UD : IBV_QPT_RC;
	if (!info->ai_port_space)
		info->ai_port_space = is_datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
	error = hints->ai_flags & RAI_PASSIVE ? set_source(info, found->ai_addr) : set_destination(info, found->ai_addr);
	freeaddrinfo(found);
	return error;
}

static int fill_in(struct rdma_addrinfo *info, const char *node, const char *service, const struct rdma_addrinfo *hints)
{
	bool has_source = is_ipv4(hints->ai_src_addr, hints->ai_src_len);
	bool has_destination = is_ipv4(hints->ai_dst_addr, hints->ai_dst_len);
	if ((hints->ai_src_len && !has_source) || (hints->ai_dst_len && !has_destination))
		return EAI_FAMILY;
	*info = (struct rdma_addrinfo){
		.ai_flags = hints->ai_flags,
		.ai_family = hints->ai_family,
		.ai_qp_type = hints->ai_qp_type,
		.ai_port_space = hints->ai_port_space,
	};
	int error = has_source ? set_source(info, hints->ai_src_addr) : 0;
	if (error)
		return error;
	if (node || service)
		return look_up(info, node, service, hints);
	return has_destination ? set_destination(info, hints->ai_dst_addr) : 0;
}

EXPORT int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints, struct rdma_addrinfo **found)
{
	if (!found || (!node && !service && !hints))
		return fail_with(EINVAL);
	if (!lockstep())
		return fail_with(ENODEV);
	struct rdma_addrinfo *info = calloc(1, sizeof *info);
	if (!info)
		return -1;
	int error = fill_in(info, node, service, hints ? hints : &(struct rdma_addrinfo){0});
	if (error) {
		rdma_freeaddrinfo(info);
		return error;
	}
	*found = info;
	return 0;
}

EXPORT void rdma_freeaddrinfo(struct rdma_addrinfo *info)
{
	while (info) {
		struct rdma_addrinfo *next = info->ai_next;
		free(info->ai_src_addr);
		free(info->ai_dst_addr);
		free(info);
		info = next;
	}
}

static int prepare_server(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd, const struct ibv_qp_init_attr *init)
{
	if (rdma_bind_addr(id, info->ai_src_addr) < 0)
		return -1;
	if (pd)
		id->pd = pd;
	if (init) {
		own_id(id)->has_qp_recipe = true;
		own_id(id)->qp_recipe = *init;
		own_id(id)->qp_recipe.qp_type = info->ai_qp_type;
	}
	return 0;
}

static int prepare_client(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	enum { MILLISECONDS = 2000 };
	if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, MILLISECONDS) < 0 || rdma_resolve_route(id, MILLISECONDS) < 0)
		return -1;
	if (!init)
		return 0;
	init->qp_type = info->ai_qp_type;
	return rdma_create_qp(id, pd, init);
}

EXPORT int rdma_create_ep(struct rdma_cm_id **into, struct rdma_addrinfo *info, struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct rdma_cm_id *id = NULL;
	if (!into || !info)
		return fail_with(EINVAL);
	if (create_id(NULL, &id, NULL, info->ai_port_space, info->ai_qp_type) < 0)
		return -1;
	int result = info->ai_flags & RAI_PASSIVE ? prepare_server(id, info, pd, init) : prepare_client(id, info, pd, init);
	if (result < 0) {
		int error = errno;
		rdma_destroy_ep(id);
		return fail_with(error);
	}
	*into = id;
	return 0;
}

EXPORT void rdma_destroy_ep(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

EXPORT int rdma_get_request(struct rdma_cm_id *listener, struct rdma_cm_id **id)
{
	if (!listener || !id || !own_id(listener)->is_synchronous)
		return fail_with(EINVAL);
	if (complete(listener, 0) < 0)
		return -1;
	struct rdma_cm_event *request = listener->event;
	if (request->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return fail_with(EINVAL);
	struct ibv_qp_init_attr init = own_id(listener)->qp_recipe;
	if (own_id(listener)->has_qp_recipe && rdma_create_qp(request->id, listener->pd, &init) < 0)
		return -1;
	listener->event = NULL;
	request->id->event = request;
	*id = request->id;
	return 0;
}
