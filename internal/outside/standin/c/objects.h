// The verbs' objects live in ibsim. The program holds the structures that verbs.h describes, each with a handle.
#ifndef IBSIM_OBJECTS_H
#define IBSIM_OBJECTS_H

#include <infiniband/efadv.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

#include "lockstep.h"

// verbs.h wraps these in macros, and they are defined here.
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

struct device_facts {
	word is_efa, guid, system_guid, vendor, part;
	word most_qps, most_wrs, most_send_sges, most_recv_sges, most_inline, most_cqes, most_reads;
	word reads, writes; // whether an EFA device does them itself
	char name[64];
};

struct port_facts {
	word state, lid, sm_lid, lmc, mtu, most_message_bytes, lanes, speed, subnet_timeout, pkeys, gid_prefix, guid;
};

struct context {
	struct verbs_context verbs;
	word handle;
};

struct channel {
	struct ibv_comp_channel verbs;
	word handle;
};

struct ah {
	struct ibv_ah verbs;
	word number; // by which EFA's completions name a sender
};

struct completion {
	word id, status, opcode, vendor_error, bytes, immediate, qpn, source_qpn, flags, slid, sl, source_guid;
	picos time;
};

// The stand-in must build with headers that are older than struct efadv_cq.
struct efa_cq {
	uint64_t comp_mask;
	int (*read_sgid)(struct efa_cq *cq, union ibv_gid *gid);
	bool (*is_unsolicited)(struct efa_cq *cq);
};

struct cq {
	struct ibv_cq_ex verbs;
	struct efa_cq efa;
	struct completion current; // between ibv_start_poll and ibv_end_poll
	word lap;
	word empty_at;             // the count of news at which it was last known to be empty
};

// A batch is work requests as ibsim reads them. Each is a struct send or a struct receive, and then its segments or inline bytes.
struct batch {
	word *words;
	size_t count, room;
	size_t last; // where the latest request starts
	bool overflowed;
};

struct send {
	word id, opcode, flags, immediate, remote_address, rkey, compare_add, swap, ah, remote_qpn, remote_qkey;
	word segments, inline_bytes;
};

struct receive {
	word id, segments;
};

struct qp_attributes {
	word state, mtu, qkey, recv_psn, send_psn, peer_qpn, access, peer_lid, sl, peer_guid, is_global, pkey_index, port;
	word initiator_depth, responder_resources, rnr_timer, timeout, retry, rnr_retry;
};

struct qp {
	struct ibv_qp_ex verbs;
	struct batch sends;
	bool is_extended;
};

// device.c
const struct device_facts *device_facts(void);
word handle_of(struct ibv_context *context);

// port.c
int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t bytes);

// events.c

// open_events makes a queue of events in ibsim, and returns a descriptor that is readable while it has any, or -1.
int open_events(enum call what, word *handle);
// next_event waits for one, unless the descriptor is non-blocking. On failure it sets errno and returns -1.
int next_event(int fd, word handle, void *event, size_t bytes, const char *what);
// await_balance blocks, as the real library does, while an object has events that are not acknowledged.
void await_balance(const uint32_t *balance);

// cq.c, srq.c, qp.c, post.c, post_ex.c
struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *into);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);
struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp_attr qp_attr_of(const struct qp_attributes *a);
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
void extend_qp(struct ibv_qp_ex *qp);

void clear_batch(struct batch *batch);
void add_send(struct batch *batch, struct send send);
struct send *last_send(struct batch *batch);
// add_segments gives the latest send its bytes: as they are now if it is inline, and otherwise by their place.
void add_segments(struct batch *batch, const struct ibv_sge *list, size_t count);
int post_sends(struct qp *qp, bool all_or_none, word *posted);

// made returns a new object, or frees it and sets errno if there is an error.
static inline void *made(void *object, int error)
{
	if (!error)
		return object;
	free(object);
	errno = error;
	return NULL;
}

// destroy frees an object if ibsim has destroyed it.
static inline int destroy(void *object, word handle)
{
	int error = TELL(CALL_DESTROY, handle);
	if (error)
		errno = error;
	else
		free(object);
	return error;
}

#endif
