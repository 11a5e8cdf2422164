// The one device that a program sees: the port of its host.
#include "objects.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct ibv_device device;

const struct device_facts *device_facts(void)
{
	static struct device_facts facts;
	if (!facts.name[0])
		ASK(CALL_QUERY_DEVICE, &facts, 0);
	return &facts;
}

word handle_of(struct ibv_context *context)
{
	return CONTAINER(context, struct context, verbs.context)->handle;
}

// ibsim lays out what libfabric looks for in sysfs, beside the stand-in.
EXPORT const char *ibv_get_sysfs_path(void)
{
	const char *path = getenv("SYSFS_PATH");
	return path ? path : "/sys";
}

EXPORT struct ibv_device **ibv_get_device_list(int *count)
{
	struct ibv_device **list = calloc(2, sizeof(struct ibv_device *));
	const struct device_facts *facts = device_facts();
	if (list && facts->name[0]) {
		device.node_type = facts->is_efa ? IBV_NODE_UNSPECIFIED : IBV_NODE_CA;
		device.transport_type = facts->is_efa ? IBV_TRANSPORT_UNSPECIFIED : IBV_TRANSPORT_IB;
		memcpy(device.name, facts->name, sizeof device.name);
		(void)snprintf(device.dev_name, sizeof device.dev_name, "uverbs0");
		(void)snprintf(device.dev_path, sizeof device.dev_path, "%s/class/infiniband_verbs", ibv_get_sysfs_path());
		(void)snprintf(device.ibdev_path, sizeof device.ibdev_path, "%s/class/infiniband", ibv_get_sysfs_path());
		list[0] = &device;
	}
	if (count)
		*count = list && list[0];
	return list;
}

EXPORT void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

EXPORT const char *ibv_get_device_name(struct ibv_device *which)
{
	return which->name;
}

EXPORT int ibv_get_device_index(struct ibv_device *which)
{
	(void)which;
	return 0;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *which)
{
	(void)which;
	return htobe64(device_facts()->guid);
}

EXPORT int ibv_read_sysfs_file(const char *folder, const char *name, char *text, size_t room)
{
	char path[2 * IBV_SYSFS_PATH_MAX];
	(void)snprintf(path, sizeof path, "%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	if (!file)
		return -1;
	bool found = fgets(text, (int)room, file) != NULL;
	(void)fclose(file);
	if (!found)
		return -1;
	text[strcspn(text, "\n")] = '\0';
	return (int)strlen(text);
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	enum { PLENTY = 1 << 24, PKEYS = 128 };
	(void)context;
	const struct device_facts *facts = device_facts();
	*attr = (struct ibv_device_attr){
		.fw_ver = "0.0.0",
		.node_guid = htobe64(facts->guid),
		.sys_image_guid = htobe64(facts->system_guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~(word)4095,
		.vendor_id = facts->vendor,
		.vendor_part_id = facts->part,
		.max_qp = (int)facts->most_qps,
		.max_qp_wr = (int)facts->most_wrs,
		.max_sge = (int)facts->most_send_sges,
		.max_sge_rd = facts->is_efa ? 1 : (int)facts->most_send_sges,
		.max_cq = (int)facts->most_qps,
		.max_cqe = (int)facts->most_cqes,
		.max_mr = PLENTY,
		.max_pd = (int)facts->most_qps,
		.max_ah = PLENTY,
		.max_pkeys = PKEYS,
		.phys_port_cnt = 1,
	};
	if (!facts->is_efa) {
		attr->device_cap_flags = IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN;
		attr->max_qp_rd_atom = attr->max_qp_init_rd_atom = (int)facts->most_reads;
		attr->max_res_rd_atom = (int)(facts->most_reads * facts->most_qps);
		attr->atomic_cap = IBV_ATOMIC_HCA;
		attr->max_srq = (int)facts->most_qps;
		attr->max_srq_wr = (int)facts->most_wrs - 1;
		attr->max_srq_sge = (int)facts->most_recv_sges;
	}
	return 0;
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t bytes)
{
	(void)input;
	struct ibv_device_attr_ex all = {.completion_timestamp_mask = INT64_MAX, .phys_port_cnt_ex = 1};
	all.hca_core_clock = MILLISECOND / NANOSECOND; // in kHz: a timestamp counts nanoseconds
	ibv_query_device(context, &all.orig_attr);
	memset(attr, 0, bytes);
	memcpy(attr, &all, bytes < sizeof all ? bytes : sizeof all);
	return 0;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *which)
{
	struct context *own = which == &device ? calloc(1, sizeof *own) : NULL;
	if (!own)
		return made(own, which == &device ? ENOMEM : ENODEV);
	struct verbs_context *verbs = &own->verbs;
	verbs->sz = sizeof *verbs;
	verbs->query_port = query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->create_cq_ex = create_cq_ex;
	verbs->create_qp_ex = create_qp_ex;
	verbs->create_srq_ex = create_srq_ex;
	verbs->context = (struct ibv_context){
		.device = which,
		.ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send, .post_recv = post_recv,
			.post_srq_recv = post_srq_recv},
		.cmd_fd = -1,
		.async_fd = open_events(CALL_OPEN_DEVICE, &own->handle),
		.num_comp_vectors = 1,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	return verbs->context.async_fd < 0 ? made(own, errno) : &verbs->context;
}

EXPORT int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	return destroy(CONTAINER(context, struct context, verbs.context), handle_of(context)) ? -1 : 0;
}

// The adapter goes by a program's virtual addresses, so a fork does no harm.
EXPORT int ibv_fork_init(void)
{
	return 0;
}

EXPORT enum ibv_fork_status ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}
