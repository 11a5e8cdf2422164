// Making and connecting the sockets of the private network.
#include "network.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "ibsim-"
// All programs start within moments, where a person would start a server first. So a client gives it this long to listen.
#define WAIT_FOR_LISTENER (10 * SECOND)

enum { FIRST_FREE_PORT = 32768, MOST_HOSTS = 1024 };

bool is_internet(const struct sockaddr *address, socklen_t length)
{
	return address && length >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET;
}

bool is_loopback(in_addr_t host_order)
{
	return host_order == INADDR_ANY || host_order >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static in_addr_t host_of(const struct sockaddr *address)
{
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
}

static in_port_t port_of(const struct sockaddr *address)
{
	return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

// Linux keeps the abstract names of streams and of datagrams apart, as it does the ports of TCP and UDP.
static struct unix_name name_at(in_addr_t host, in_port_t port)
{
	struct unix_name name = {.address.sun_family = AF_UNIX};
	int bytes = snprintf(name.address.sun_path + 1, sizeof name.address.sun_path - 1, PREFIX "%08x%04x-%" PRIx64, host, port,
			     identity.run);
	name.length = offsetof(struct sockaddr_un, sun_path) + 1 + bytes;
	return name;
}

struct unix_name name_for(const struct sockaddr *address)
{
	return name_at(is_loopback(host_of(address)) ? (in_addr_t)identity.address : host_of(address), port_of(address));
}

static bool is_ours(const struct unix_name *name)
{
	const char *path = name->address.sun_path;
	return name->address.sun_family == AF_UNIX && !path[0] && strncmp(path + 1, PREFIX, strlen(PREFIX)) == 0;
}

static struct unix_name own_name(int fd)
{
	struct unix_name name = UNNAMED;
	REAL(getsockname)(fd, (struct sockaddr *)&name.address, &name.length);
	return name;
}

bool is_virtual_socket(int fd)
{
	struct unix_name name = own_name(fd);
	return is_ours(&name);
}

void show_name(const struct unix_name *name, struct sockaddr *address, socklen_t *length)
{
	if (!address)
		return;
	const void *shown = &name->address;
	socklen_t bytes = name->length;
	struct sockaddr_in internet = {.sin_family = AF_INET};
	if (is_ours(name)) {
		word host_and_port = strtoull(name->address.sun_path + 1 + strlen(PREFIX), NULL, 16);
		internet.sin_addr.s_addr = htonl((in_addr_t)(host_and_port >> 16));
		internet.sin_port = htons((in_port_t)host_and_port);
		shown = &internet;
		bytes = sizeof internet;
	}
	memcpy(address, shown, bytes < *length ? bytes : *length);
	*length = bytes;
}

// The hosts have no IPv6, and no way to any real network.
EXPORT int socket(int family, int type, int protocol)
{
	if (!lockstep() || family == AF_UNIX || family == AF_NETLINK)
		return REAL(socket)(family, type, protocol);
	return family == AF_INET ? REAL(socket)(AF_UNIX, type, 0) : fail_with(EAFNOSUPPORT);
}

static int bind_to(int fd, struct unix_name name)
{
	return REAL(bind)(fd, (struct sockaddr *)&name.address, name.length);
}

int bind_if_unbound(int fd)
{
	if (is_virtual_socket(fd))
		return 0;
	for (int port = FIRST_FREE_PORT; port <= UINT16_MAX; port++) {
		int result = bind_to(fd, name_at(identity.address, port));
		if (result == 0 || errno != EADDRINUSE)
			return result;
	}
	return -1;
}

EXPORT int bind(int fd, __CONST_SOCKADDR_ARG any, socklen_t length)
{
	const struct sockaddr *address = any.__sockaddr__;
	if (!lockstep() || !is_internet(address, length))
		return REAL(bind)(fd, address, length);
	if (!is_loopback(host_of(address)) && host_of(address) != identity.address)
		return fail_with(EADDRNOTAVAIL);
	return port_of(address) == 0 ? bind_if_unbound(fd) : bind_to(fd, name_for(address));
}

// A connect to a full backlog would block in the kernel.
EXPORT int listen(int fd, int backlog)
{
	return REAL(listen)(fd, lockstep() ? SOMAXCONN : backlog);
}

static int connect_to(int fd, struct unix_name name)
{
	return REAL(connect)(fd, (struct sockaddr *)&name.address, name.length);
}

// A test that is written for one machine connects to localhost. If this host has no such port, another's will do.
static int try_to_connect(int fd, const struct sockaddr *address)
{
	int result = connect_to(fd, name_for(address));
	if (result == 0 || errno != ECONNREFUSED || !is_loopback(host_of(address)))
		return result;
	word hosts[MOST_HOSTS] = {0};
	QUERY(CALL_LIST_HOSTS, &hosts, COUNT(hosts));
	for (size_t i = 0; i < COUNT(hosts) && hosts[i] && result < 0; i++)
		result = connect_to(fd, name_at(hosts[i], port_of(address)));
	return result;
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG any, socklen_t length)
{
	const struct sockaddr *address = any.__sockaddr__;
	struct strand *self = lockstep();
	if (!self || !is_internet(address, length))
		return REAL(connect)(fd, address, length);
	if (bind_if_unbound(fd) < 0)
		return -1;
	note_progress(self);
	for (picos pause = SIDE_CHANNEL_DELAY;; pause *= 2) {
		spend(self, pause);
		int result = try_to_connect(fd, address);
		if (result == 0 || errno != ECONNREFUSED || pause >= WAIT_FOR_LISTENER / 2) {
			note_progress(self);
			return result;
		}
	}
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
	return tell_name(REAL(getpeername), fd, any.__sockaddr__, length);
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
