// librdmacm. The ids live in ibsim, which does what the kernel's part does. The program holds the structures of rdma_cma.h.
#ifndef IBSIM_CM_H
#define IBSIM_CM_H

#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

#include "objects.h"

struct cm_channel {
	struct rdma_event_channel cm;
	word handle;
};

struct id {
	struct rdma_cm_id cm;
	word handle;
	bool is_synchronous; // it has a channel of its own, on which its calls wait
	bool has_failed;     // it has had CONNECT_ERROR, after which it hears no more of its peer
	unsigned unacknowledged;
	struct ibv_sa_path_rec path;

	// What rdma_get_request creates the queue pair of each request with, if anything.
	bool has_qp_recipe;
	struct ibv_qp_init_attr qp_recipe;
};

static inline struct id *own_id(struct rdma_cm_id *id)
{
	return (struct id *)id;
}

// ibsim refuses the handle 0, so a null id gets EINVAL.
static inline word id_handle(struct rdma_cm_id *id)
{
	return id ? own_id(id)->handle : 0;
}

static inline word qp_handle(const struct rdma_cm_id *id)
{
	return id && id->qp ? id->qp->handle : 0;
}

// result_of turns an errno or 0 into what librdmacm returns.
static inline int result_of(int error)
{
	return error ? fail_with(error) : 0;
}

// cm_id.c

int create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context, enum rdma_port_space space,
	      enum ibv_qp_type type);
// adopt_request returns the id of a request that has come to a listener, or NULL if that is gone.
struct id *adopt_request(struct id *listener, word handle);

// cm_events.c

// complete follows a call whose outcome is an event. A synchronous id waits for that.
int complete(struct rdma_cm_id *id, int error);
// drop_event acknowledges the event that a synchronous id keeps, if it has one.
void drop_event(struct rdma_cm_id *id);
void await_acknowledgements(struct id *id);

// cm_route.c

// update_route copies an id's addresses, device and path from ibsim. It returns an errno or 0.
int update_route(struct rdma_cm_id *id);

// cm_qp.c

// attach_device gives an id the context and the protection domain that all ids of the process share.
int attach_device(struct rdma_cm_id *id);
// fail_qp takes an id's queue pair to Error, if it has one. It returns an errno or 0.
int fail_qp(struct rdma_cm_id *id);

#endif
