// Waits for descriptors. The descriptors are real: a thread tries them, and has ibsim watch them while it waits.
#include "lockstep.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

bool is_blocking(int fd)
{
	return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

// Even a poll that does not wait fails if one of ibsim's own signals comes meanwhile.
static int poll_now(struct pollfd *fds, nfds_t count)
{
	int ready;
	do
		ready = REAL(poll)(fds, count, 0);
	while (ready < 0 && errno == EINTR);
	return ready;
}

// await_any is poll with a deadline. It ends with an interruption that is at least as strong as ends_by.
static int await_any(struct strand *self, struct pollfd *fds, nfds_t count, picos timeout, enum interruption ends_by, const char *what)
{
	picos until = NEVER;
	for (bool first = true;; first = false) {
		obey_cancellation(self);
		int ready = poll_now(fds, count);
		if (ready != 0) {
			if (!first)
				note_progress(self);
			return ready;
		}
		if (timeout == 0) {
			for (nfds_t i = 0; i < count; i++)
				watch(self, fds[i].fd, fds[i].events);
			look_in_vain(self);
			return 0;
		}
		if (first) {
			note_progress(self);
			until = later(self->now, timeout);
		}
		if (self->now >= until)
			return 0;
		if (block(self, until, fds, count, what) >= ends_by)
			return fail_with(EINTR);
	}
}

// socket_timeout returns SO_RCVTIMEO or SO_SNDTIMEO.
static picos socket_timeout(int fd, short events)
{
	struct timeval time = {0};
	REAL(getsockopt)(fd, SOL_SOCKET, events & POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &time, &(socklen_t){sizeof time});
	return time.tv_sec || time.tv_usec ? duration_of(&(struct timespec){time.tv_sec, time.tv_usec * 1000}) : NEVER;
}

static int await_under_mask(struct strand *self, struct pollfd *fds, nfds_t count, picos timeout, const sigset_t *mask, const char *what)
{
	if (!mask)
		return await_any(self, fds, count, timeout, INTERRUPTED_TO_RESTART, what);
	sigset_t before;
	int ready = wait_under_mask(mask, &before) ? await_any(self, fds, count, timeout, INTERRUPTED_TO_RESTART, what) : -1;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ready;
}

bool await_fd(struct strand *self, int fd, short events, bool may_block, const char *what)
{
	struct pollfd one = {.fd = fd, .events = events};
	if (fd < 0 || poll_now(&one, 1) != 0)
		return true;
	picos timeout = may_block && is_blocking(fd) ? socket_timeout(fd, events) : 0;
	int ready = await_any(self, &one, 1, timeout, INTERRUPTED, what);
	if (ready == 0)
		errno = EAGAIN;
	return ready > 0;
}

static picos timeout_of(int milliseconds)
{
	return milliseconds < 0 ? NEVER : milliseconds * MILLISECOND;
}

// A descriptor that is always ready must not stop the clock.
static int count_ready(struct strand *self, int ready)
{
	if (ready > 0)
		read_clock(self, SYSTEM_CLOCK);
	return ready;
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(poll)(fds, count, milliseconds);
	return count_ready(self, await_under_mask(self, fds, count, timeout_of(milliseconds), NULL, "a descriptor, in poll"));
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int milliseconds, size_t room)
{
	return count * sizeof *fds > room ? fail_with(EFAULT) : poll(fds, count, milliseconds);
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(ppoll)(fds, count, timeout, mask);
	return count_ready(self, await_under_mask(self, fds, count, timeout ? duration_of(timeout) : NEVER, mask, "a descriptor, in poll"));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int most, int milliseconds, const sigset_t *mask)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(epoll_pwait)(fd, events, most, milliseconds, mask);
	struct pollfd own = {.fd = fd, .events = POLLIN};
	int ready = await_under_mask(self, &own, 1, timeout_of(milliseconds), mask, "a descriptor, in epoll");
	return ready <= 0 ? ready : count_ready(self, REAL(epoll_pwait)(fd, events, most, 0, mask));
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int most, int milliseconds)
{
	return epoll_pwait(fd, events, most, milliseconds, NULL);
}

static short events_if_in(const fd_set *set, int fd, short events)
{
	return (short)(set && FD_ISSET(fd, set) ? events : 0);
}

EXPORT int pselect(int end, fd_set *restrict reads, fd_set *restrict writes, fd_set *restrict errors,
		   const struct timespec *restrict timeout, const sigset_t *restrict mask)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(pselect)(end, reads, writes, errors, timeout, mask);
	struct pollfd fds[FD_SETSIZE];
	nfds_t count = 0;
	for (int fd = 0; fd < end && fd < FD_SETSIZE; fd++) {
		int events = events_if_in(reads, fd, POLLIN) | events_if_in(writes, fd, POLLOUT) | events_if_in(errors, fd, POLLPRI);
		if (events)
			fds[count++] = (struct pollfd){.fd = fd, .events = (short)events};
	}
	if (await_under_mask(self, fds, count, timeout ? duration_of(timeout) : NEVER, mask, "a descriptor, in select") < 0)
		return -1;
	sigset_t all;
	sigfillset(&all);
	return count_ready(self, REAL(pselect)(end, reads, writes, errors, &(struct timespec){0}, &all));
}

EXPORT int select(int end, fd_set *restrict reads, fd_set *restrict writes, fd_set *restrict errors,
		  struct timeval *restrict timeout)
{
	if (!lockstep())
		return REAL(select)(end, reads, writes, errors, timeout);
	if (!timeout)
		return pselect(end, reads, writes, errors, NULL, NULL);
	int ready = pselect(end, reads, writes, errors, &(struct timespec){timeout->tv_sec, timeout->tv_usec * 1000}, NULL);
	if (ready == 0)
		*timeout = (struct timeval){0};
	return ready;
}
