// Event channels, and making, moving and destroying ids.
#include "cm.h"

#include <unistd.h>

static word channel_handle(struct rdma_event_channel *channel)
{
	return ((struct cm_channel *)channel)->handle;
}

EXPORT struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct cm_channel *channel = calloc(1, sizeof *channel);
	if (!channel)
		return NULL;
	channel->cm.fd = open_events(CALL_CREATE_CHANNEL, &channel->handle);
	return made(channel, channel->cm.fd < 0 ? errno : 0);
}

EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	if (!channel)
		return;
	TELL(CALL_CM_CLOSE_CHANNEL, channel_handle(channel));
	close(channel->fd);
	free(channel);
}

// new_id gives an id that has no channel one of its own.
static struct id *new_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space space, enum ibv_qp_type type)
{
	struct id *id = calloc(1, sizeof *id);
	if (!id)
		return NULL;
	id->is_synchronous = !channel;
	id->cm = (struct rdma_cm_id){.channel = channel ? channel : rdma_create_event_channel(), .context = context, .ps = space, .qp_type = type};
	if (id->cm.channel)
		return id;
	free(id);
	return NULL;
}

static void free_id(struct id *id)
{
	if (id->is_synchronous)
		rdma_destroy_event_channel(id->cm.channel);
	free(id);
}

int create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context, enum rdma_port_space space,
	      enum ibv_qp_type type)
{
	if (!id)
		return fail_with(EINVAL);
	struct id *own = new_id(channel, context, space, type);
	if (!own)
		return -1;
	int error = ASK(CALL_CM_CREATE_ID, &own->handle, channel_handle(own->cm.channel), (word)own, space, type);
	if (error) {
		free_id(own);
		return fail_with(error);
	}
	*id = &own->cm;
	return 0;
}

EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context, enum rdma_port_space space)
{
	return create_id(channel, id, context, space, space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC);
}

struct id *adopt_request(struct id *listener, word handle)
{
	const struct rdma_cm_id *like = &listener->cm;
	struct id *id = new_id(listener->is_synchronous ? NULL : like->channel, like->context, like->ps, like->qp_type);
	if (id) {
		id->handle = handle;
		if (!update_route(&id->cm) && !TELL(CALL_CM_MIGRATE_ID, handle, channel_handle(id->cm.channel), (word)id))
			return id;
		free_id(id);
	}
	TELL(CALL_DESTROY, handle);
	return NULL;
}

EXPORT int rdma_destroy_id(struct rdma_cm_id *id)
{
	int error = id ? TELL(CALL_DESTROY, id_handle(id)) : EINVAL;
	if (error)
		return fail_with(error);
	drop_event(id);
	await_acknowledgements(own_id(id));
	free_id(own_id(id));
	return 0;
}

EXPORT int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct id *own = own_id(id);
	if (!id || (own->is_synchronous && !channel))
		return fail_with(EINVAL);
	struct rdma_event_channel *to = channel ? channel : rdma_create_event_channel();
	if (!to)
		return -1;
	int error = TELL(CALL_CM_MIGRATE_ID, own->handle, channel_handle(to), (word)own);
	if (error) {
		if (!channel)
			rdma_destroy_event_channel(to);
		return fail_with(error);
	}
	struct rdma_event_channel *from = id->channel;
	bool owned_channel = own->is_synchronous;
	id->channel = to;
	own->is_synchronous = !channel;
	if (owned_channel && from != to) {
		drop_event(id);
		rdma_destroy_event_channel(from);
	}
	await_acknowledgements(own);
	return 0;
}

EXPORT int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t bytes)
{
	return result_of(TELL(CALL_CM_SET_OPTION, id_handle(id), level, name, (word)value, bytes));
}
