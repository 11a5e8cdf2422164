// The addresses of ids, and their paths.
#include "cm.h"

#include <endian.h>

struct socket_address {
	word family, host, port;
};

struct gid {
	word prefix, guid;
};

struct route_facts {
	struct socket_address local, peer;
	word has_device, pkey;
	struct gid own_gid, peer_gid;
	word has_path, own_lid, peer_lid, sl, mtu, rate, lifetime;
};

static struct socket_address words_of(const struct sockaddr *address)
{
	if (!address || address->sa_family != AF_INET)
		return (struct socket_address){.family = address ? address->sa_family : AF_UNSPEC};
	const struct sockaddr_in *internet = (const struct sockaddr_in *)address;
	return (struct socket_address){AF_INET, ntohl(internet->sin_addr.s_addr), ntohs(internet->sin_port)};
}

static struct sockaddr_in address_of(struct socket_address a)
{
	return (struct sockaddr_in){.sin_family = a.family, .sin_port = htons(a.port), .sin_addr.s_addr = htonl(a.host)};
}

static union ibv_gid gid_of(struct gid gid)
{
	return (union ibv_gid){.global = {htobe64(gid.prefix), htobe64(gid.guid)}};
}

static struct ibv_sa_path_rec path_of(const struct route_facts *f)
{
	enum { EXACTLY = 2 };
	return (struct ibv_sa_path_rec){
		.dgid = gid_of(f->peer_gid),
		.sgid = gid_of(f->own_gid),
		.dlid = htons(f->peer_lid),
		.slid = htons(f->own_lid),
		.reversible = 1,
		.numb_path = 1,
		.pkey = htons(f->pkey),
		.sl = f->sl,
		.mtu_selector = EXACTLY,
		.mtu = f->mtu,
		.rate_selector = EXACTLY,
		.rate = f->rate,
		.packet_life_time_selector = EXACTLY,
		.packet_life_time = f->lifetime,
	};
}

int update_route(struct rdma_cm_id *id)
{
	struct route_facts facts = {0};
	int error = ASK(CALL_CM_QUERY_ROUTE, &facts, id_handle(id));
	if (error)
		return error;
	struct rdma_route *route = &id->route;
	route->addr.src_sin = address_of(facts.local);
	route->addr.dst_sin = address_of(facts.peer);
	route->addr.addr.ibaddr = (struct rdma_ib_addr){gid_of(facts.own_gid), gid_of(facts.peer_gid), htons(facts.pkey)};
	if (facts.has_path) {
		own_id(id)->path = path_of(&facts);
		route->path_rec = &own_id(id)->path;
		route->num_paths = 1;
	}
	return facts.has_device && !id->verbs ? attach_device(id) : 0;
}

// On Linux the wildcard of IPv6 takes requests over IPv4 too, and here there are no others.
static struct socket_address words_to_bind(const struct sockaddr *address)
{
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;
	if (address && address->sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr))
		return (struct socket_address){AF_INET, INADDR_ANY, ntohs(six->sin6_port)};
	return words_of(address);
}

EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	struct socket_address to = words_to_bind(address);
	int error = id ? TELL(CALL_CM_BIND, id_handle(id), to.family, to.host, to.port) : EINVAL;
	return result_of(error ? error : update_route(id));
}

// The SA's parameters say how long a query waits, so the timeouts here have no effect.
EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *source, struct sockaddr *destination, int milliseconds)
{
	(void)milliseconds;
	if (!id)
		return fail_with(EINVAL);
	struct socket_address from = words_of(source);
	struct socket_address to = words_of(destination);
	int error = TELL(CALL_CM_RESOLVE_ADDRESS, id_handle(id), from.family, from.host, from.port, to.family, to.host, to.port);
	if (!error)
		id->route.addr.dst_sin = address_of(to);
	return complete(id, error);
}

EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int milliseconds)
{
	(void)milliseconds;
	return complete(id, TELL(CALL_CM_RESOLVE_ROUTE, id_handle(id)));
}

EXPORT __be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return id ? id->route.addr.src_sin.sin_port : 0;
}

EXPORT __be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
	return id ? id->route.addr.dst_sin.sin_port : 0;
}
