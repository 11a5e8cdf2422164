// Making and connecting the sockets of the private network.
#include "network.h"

#include <string.h>

// All programs start within moments, where a person would start a server first. So a client gives it this long to listen.
#define WAIT_FOR_LISTENER (10 * SECOND)
// A socket that must not block belongs to a thread that has other things to do.
#define BRIEF_WAIT_FOR_LISTENER (10 * MILLISECOND)

bool is_stream(int fd)
{
	int type = 0;
	REAL(getsockopt)(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
	return type == SOCK_STREAM;
}

// The hosts have no IPv6, and no way to any real network.
EXPORT int socket(int family, int type, int protocol)
{
	if (!lockstep() || family == AF_UNIX || family == AF_NETLINK)
		return REAL(socket)(family, type, protocol);
	return family == AF_INET ? REAL(socket)(AF_UNIX, type, 0) : fail_with(EAFNOSUPPORT);
}

EXPORT int bind(int fd, __CONST_SOCKADDR_ARG any, socklen_t length)
{
	const struct sockaddr *address = any.__sockaddr__;
	return lockstep() && is_internet(address, length) ? bind_port(fd, address) : REAL(bind)(fd, address, length);
}

// A connect to a full backlog would block in the kernel.
EXPORT int listen(int fd, int backlog)
{
	return REAL(listen)(fd, lockstep() ? SOMAXCONN : backlog);
}

static ssize_t connect_to(int fd, const struct unix_name *name, const void *unused)
{
	(void)unused;
	return REAL(connect)(fd, (const struct sockaddr *)&name->address, name->length);
}

int try_to_connect(int fd, const struct sockaddr *address)
{
	return (int)reach(fd, address, connect_to, NULL);
}

static int connect_stream(struct strand *self, int fd, const struct sockaddr *address)
{
	picos patience = is_blocking(fd) ? WAIT_FOR_LISTENER : BRIEF_WAIT_FOR_LISTENER;
	for (picos pause = SIDE_CHANNEL_DELAY;; pause *= 2) {
		spend(self, pause);
		int result = try_to_connect(fd, address);
		if (result == 0 || errno != ECONNREFUSED || pause >= patience / 2)
			return result;
	}
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG any, socklen_t length)
{
	const struct sockaddr *address = any.__sockaddr__;
	struct strand *self = lockstep();
	if (self)
		forget_absent_peer(fd);
	if (!self || !is_internet(address, length))
		return REAL(connect)(fd, address, length);
	if (bind_if_unbound(fd) < 0)
		return -1;
	note_progress(self);
	int result = is_stream(fd) ? connect_stream(self, fd, address) : connect_datagrams(fd, address);
	note_progress(self);
	return result;
}

EXPORT int accept4(int fd, __SOCKADDR_ARG any, socklen_t *restrict length, int flags)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(accept4)(fd, any, length, flags);
	if (!await_fd(self, fd, POLLIN, true, "a connection, in accept"))
		return -1;
	note_progress(self);
	struct unix_name name = UNNAMED;
	int accepted = REAL(accept4)(fd, (struct sockaddr *)&name.address, &name.length, flags);
	if (accepted >= 0)
		show_name(&name, any.__sockaddr__, length);
	return accepted;
}

EXPORT int accept(int fd, __SOCKADDR_ARG any, socklen_t *restrict length)
{
	return accept4(fd, any, length, 0);
}

static int tell_name(__typeof__(getsockname) *real, int fd, struct sockaddr *address, socklen_t *length)
{
	if (!lockstep())
		return real(fd, address, length);
	struct unix_name name = UNNAMED;
	int result = real(fd, (struct sockaddr *)&name.address, &name.length);
	if (result == 0)
		show_name(&name, address, length);
	return result;
}

EXPORT int getsockname(int fd, __SOCKADDR_ARG any, socklen_t *restrict length)
{
	return tell_name(REAL(getsockname), fd, any.__sockaddr__, length);
}

EXPORT int getpeername(int fd, __SOCKADDR_ARG any, socklen_t *restrict length)
{
	const struct sockaddr_in *peer = lockstep() ? absent_peer(fd) : NULL;
	if (!peer)
		return tell_name(REAL(getpeername), fd, any.__sockaddr__, length);
	show_address(peer, sizeof *peer, any.__sockaddr__, length);
	return 0;
}

// The options of IP and TCP are taken and have no effect.
EXPORT int setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
	int result = REAL(setsockopt)(fd, level, option, value, length);
	return result < 0 && errno == EOPNOTSUPP && lockstep() ? 0 : result;
}

EXPORT int getsockopt(int fd, int level, int option, void *restrict value, socklen_t *restrict length)
{
	int result = REAL(getsockopt)(fd, level, option, value, length);
	if (result == 0 || errno != EOPNOTSUPP || !lockstep())
		return result;
	memset(value, 0, *length);
	return 0;
}
