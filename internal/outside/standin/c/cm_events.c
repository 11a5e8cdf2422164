// Getting and acknowledging the events of ids.
#include "cm.h"

#include <limits.h>

struct event_facts {
	word id; // the address of the program's structure
	word type;
	int64_t status;
	word request; // the handle of the new id
	word initiator_depth, responder_resources, flow_control, retry, rnr_retry, has_srq, qpn;
	word qkey, peer_lid, sl;
	word private_bytes;
	uint8_t private_data[200];
};

struct cm_event {
	struct rdma_cm_event cm;
	struct id *owner; // which cannot be destroyed until this is acknowledged. For a request, that is the listener
	struct event_facts facts;
};

static void describe(struct cm_event *event)
{
	const struct event_facts *f = &event->facts;
	const void *private_data = f->private_bytes ? f->private_data : NULL;
	event->cm = (struct rdma_cm_event){.id = &event->owner->cm, .event = f->type, .status = (int)f->status};
	if (event->cm.id->qp_type == IBV_QPT_UD) {
		struct ibv_ah_attr way = {.dlid = f->peer_lid, .sl = f->sl, .port_num = event->cm.id->port_num};
		event->cm.param.ud = (struct rdma_ud_param){private_data, f->private_bytes, way, f->qpn, f->qkey};
	} else {
		event->cm.param.conn = (struct rdma_conn_param){
			private_data, f->private_bytes, f->responder_resources, f->initiator_depth, f->flow_control, f->retry,
			f->rnr_retry, f->has_srq, f->qpn,
		};
	}
}

static void turn_into(struct rdma_cm_event *event, enum rdma_cm_event_type failure, int error)
{
	if (error) {
		event->event = failure;
		event->status = -error;
	}
}

static void take_response(struct cm_event *event)
{
	struct rdma_cm_id *id = event->cm.id;
	int error = TELL(CALL_CM_ESTABLISH, id_handle(id), qp_handle(id));
	event->cm.event = RDMA_CM_EVENT_ESTABLISHED;
	turn_into(&event->cm, RDMA_CM_EVENT_CONNECT_ERROR, error);
	event->owner->has_failed = error != 0;
	if (error)
		fail_qp(id);
	else
		id->qp->state = IBV_QPS_RTS;
}

// act_on does the library's share of an event. It reports whether the program is to see that.
static bool act_on(struct cm_event *event)
{
	struct rdma_cm_event *shown = &event->cm;
	switch (shown->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		turn_into(shown, RDMA_CM_EVENT_ADDR_ERROR, update_route(shown->id));
		return true;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		turn_into(shown, RDMA_CM_EVENT_ROUTE_ERROR, update_route(shown->id));
		return true;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		shown->listen_id = shown->id;
		shown->id = (struct rdma_cm_id *)adopt_request(event->owner, event->facts.request);
		return shown->id != NULL;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		if (shown->id->qp)
			take_response(event);
		return true;
	case RDMA_CM_EVENT_REJECTED:
		fail_qp(shown->id);
		return !event->owner->has_failed;
	case RDMA_CM_EVENT_DISCONNECTED:
		return !event->owner->has_failed;
	default:
		return true;
	}
}

static void acknowledge(struct id *id)
{
	id->unacknowledged--;
	wake_sleepers(id, INT_MAX);
}

EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **into)
{
	if (!channel || !into)
		return fail_with(EINVAL);
	const struct cm_channel from = *(struct cm_channel *)channel; // another thread may destroy it meanwhile
	for (;;) {
		struct event_facts facts = {0};
		if (next_event(from.cm.fd, from.handle, &facts, sizeof facts, "an event of the CM") < 0)
			return -1;
		struct cm_event *event = malloc(sizeof *event);
		if (!event)
			return -1;
		*event = (struct cm_event){.owner = (struct id *)facts.id, .facts = facts};
		event->owner->unacknowledged++;
		describe(event);
		if (act_on(event)) {
			*into = &event->cm;
			return 0;
		}
		rdma_ack_cm_event(&event->cm);
	}
}

EXPORT int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	if (!event)
		return fail_with(EINVAL);
	acknowledge(((struct cm_event *)event)->owner);
	free(event);
	return 0;
}

void await_acknowledgements(struct id *id)
{
	struct strand *self = lockstep();
	while (self && id->unacknowledged > 0)
		sleep_on(self, id, NEVER, "rdma_ack_cm_event for each event of an id that it destroys or moves");
}

void drop_event(struct rdma_cm_id *id)
{
	if (id->event)
		rdma_ack_cm_event(id->event);
	id->event = NULL;
}

int complete(struct rdma_cm_id *id, int error)
{
	if (error || !own_id(id)->is_synchronous)
		return result_of(error);
	drop_event(id);
	if (rdma_get_cm_event(id->channel, &id->event) < 0)
		return -1;
	return result_of(id->event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : abs(id->event->status));
}

#define NAMED(event) [event] = #event

EXPORT const char *rdma_event_str(enum rdma_cm_event_type event)
{
	static const char *const names[] = {
		NAMED(RDMA_CM_EVENT_ADDR_RESOLVED),   NAMED(RDMA_CM_EVENT_ADDR_ERROR),       NAMED(RDMA_CM_EVENT_ROUTE_RESOLVED),
		NAMED(RDMA_CM_EVENT_ROUTE_ERROR),     NAMED(RDMA_CM_EVENT_CONNECT_REQUEST),  NAMED(RDMA_CM_EVENT_CONNECT_RESPONSE),
		NAMED(RDMA_CM_EVENT_CONNECT_ERROR),   NAMED(RDMA_CM_EVENT_UNREACHABLE),      NAMED(RDMA_CM_EVENT_REJECTED),
		NAMED(RDMA_CM_EVENT_ESTABLISHED),     NAMED(RDMA_CM_EVENT_DISCONNECTED),     NAMED(RDMA_CM_EVENT_DEVICE_REMOVAL),
		NAMED(RDMA_CM_EVENT_MULTICAST_JOIN),  NAMED(RDMA_CM_EVENT_MULTICAST_ERROR),  NAMED(RDMA_CM_EVENT_ADDR_CHANGE),
		NAMED(RDMA_CM_EVENT_TIMEWAIT_EXIT),
	};
	return (size_t)event < COUNT(names) ? names[event] : "UNKNOWN EVENT";
}
