// What the subnet manager has given the port.
#include "objects.h"

#include <endian.h>
#include <string.h>

enum { PHYSICAL_POLLING = 2, PHYSICAL_LINK_UP = 5, EIGHT_VLS = 4 };

static uint8_t width_code(word lanes)
{
	static const uint8_t codes[] = {[1] = 1, [4] = 2, [8] = 4, [12] = 8, [2] = 16};
	return lanes < COUNT(codes) ? codes[lanes] : 0;
}

int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t bytes)
{
	(void)context;
	struct port_facts facts = {0};
	int error = QUERY(CALL_QUERY_PORT, &facts, port);
	if (error)
		return error;
	enum ibv_mtu mtu = IBV_MTU_256 + __builtin_ctzll(facts.mtu / 256);
	struct ibv_port_attr all = {
		.state = facts.state,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = mtu,
		.gid_tbl_len = 1,
		.max_msg_sz = facts.most_message_bytes,
		.pkey_tbl_len = facts.pkeys,
		.lid = facts.lid,
		.sm_lid = facts.sm_lid,
		.lmc = facts.lmc,
		.max_vl_num = EIGHT_VLS,
		.subnet_timeout = facts.subnet_timeout,
		.active_width = width_code(facts.lanes),
		.active_speed = facts.speed,
		.phys_state = facts.state == IBV_PORT_DOWN ? PHYSICAL_POLLING : PHYSICAL_LINK_UP,
		.link_layer = device_facts()->is_efa ? IBV_LINK_LAYER_UNSPECIFIED : IBV_LINK_LAYER_INFINIBAND,
	};
	memset(attr, 0, bytes);
	memcpy(attr, &all, bytes < sizeof all ? bytes : sizeof all);
	return 0;
}

// Old programs call this, with a structure that ends before the flags.
EXPORT int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port, (struct ibv_port_attr *)attr, offsetof(struct ibv_port_attr, flags));
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	(void)context;
	struct port_facts facts = {0};
	int error = index == 0 ? QUERY(CALL_QUERY_PORT, &facts, port) : EINVAL;
	if (error)
		return fail_with(error);
	gid->global.subnet_prefix = htobe64(facts.gid_prefix);
	gid->global.interface_id = htobe64(facts.guid);
	return 0;
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry,
			     uint32_t flags, size_t bytes)
{
	if (flags || bytes < sizeof *entry)
		return EINVAL;
	*entry = (struct ibv_gid_entry){.gid_index = index, .port_num = port, .gid_type = IBV_GID_TYPE_IB};
	return ibv_query_gid(context, port, (int)index, &entry->gid) < 0 ? errno : 0;
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t most, uint32_t flags,
				    size_t bytes)
{
	int error = most > 0 ? _ibv_query_gid_ex(context, 1, 0, entries, flags, bytes) : EINVAL;
	return error ? -error : 1;
}

// This is private to rdma-core, whose ibv_devinfo calls it.
EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type)
{
	union ibv_gid gid;
	*type = 0;
	return ibv_query_gid(context, port, (int)index, &gid);
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	(void)context;
	word key = 0;
	int error = ASK(CALL_QUERY_PKEY, &key, port, index);
	*pkey = htobe16(key);
	return error ? fail_with(error) : 0;
}

EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	__be16 found = 0;
	for (int index = 0; ibv_query_pkey(context, port, index, &found) == 0; index++) {
		if (found == pkey)
			return index;
	}
	return fail_with(ENOENT);
}
