// Completion channels and asynchronous events. ibsim keeps the queues, and an eventfd readable while one has an event.
#include "objects.h"

#include <sys/eventfd.h>
#include <unistd.h>

int open_events(enum call what, word *handle)
{
	int fd = eventfd(0, EFD_CLOEXEC);
	if (fd < 0)
		return -1;
	int error = act(&(struct request){what, INTO(handle), .fds = &fd, .fd_count = 1});
	if (!error)
		return fd;
	close(fd);
	return fail_with(error);
}

int next_event(int fd, word handle, void *event, size_t bytes, const char *what)
{
	struct strand *self = lockstep();
	int error = self ? EAGAIN : ENODEV;
	while (error == EAGAIN) {
		if (!await_fd(self, fd, POLLIN, true, what))
			return -1;
		error = act(&(struct request){CALL_NEXT_EVENT, WORDS(handle), event, bytes});
	}
	return error ? fail_with(error) : 0;
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct channel *channel = calloc(1, sizeof *channel);
	if (!channel)
		return NULL;
	channel->verbs = (struct ibv_comp_channel){.context = context, .fd = open_events(CALL_CREATE_CHANNEL, &channel->handle)};
	return made(channel, channel->verbs.fd < 0 ? errno : 0);
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	int fd = channel->fd;
	int error = destroy(channel, ((struct channel *)channel)->handle);
	if (!error)
		close(fd);
	return error;
}

// An object's count of completed events goes down for each that the program gets, so it is 0 when all are acknowledged.
static void acknowledge(uint32_t *balance, unsigned count)
{
	*balance += count;
	wake_sleepers(balance, 1);
}

void await_balance(const uint32_t *balance)
{
	struct strand *self = lockstep();
	while (self && *balance != 0)
		sleep_on(self, balance, NEVER, "the events of what it destroys to be acknowledged");
}

struct event {
	word object; // the address of the program's structure
	word type;
};

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct event event = {0};
	if (next_event(channel->fd, ((struct channel *)channel)->handle, &event, sizeof event, "a completion event") < 0)
		return -1;
	*cq = (struct ibv_cq *)event.object;
	*cq_context = (*cq)->cq_context;
	(*cq)->comp_events_completed--;
	return 0;
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
	acknowledge(&cq->comp_events_completed, count);
}

// balance_of returns NULL for an event of the port.
static uint32_t *balance_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
		return NULL;
	case IBV_EVENT_CQ_ERR:
		return &event->element.cq->async_events_completed;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return &event->element.srq->events_completed;
	default:
		return &event->element.qp->events_completed;
	}
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *into)
{
	struct event event = {0};
	if (next_event(context->async_fd, handle_of(context), &event, sizeof event, "an asynchronous event") < 0)
		return -1;
	*into = (struct ibv_async_event){.element.qp = (struct ibv_qp *)event.object, .event_type = event.type};
	if (balance_of(into))
		--*balance_of(into);
	return 0;
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
	if (balance_of(event))
		acknowledge(balance_of(event), 1);
}
