// The ports of the private network, and the Unix names that stand for them.
#include "network.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "ibsim-" // package process knows our sockets by this

enum { FIRST_FREE_PORT = 32768, MOST_HOSTS = 1024 };

// A scope says who can reach a port. It is a letter of the name.
enum scope { ALL_HOSTS = '+', LOOPBACK_ONLY = '-' };

bool is_internet(const struct sockaddr *address, socklen_t length)
{
	return address && length >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET;
}

static in_addr_t host_of(const struct sockaddr *address)
{
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
}

static in_port_t port_of(const struct sockaddr *address)
{
	return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

static bool means_this_host(const struct sockaddr *address)
{
	return host_of(address) == INADDR_ANY || is_loopback(host_of(address));
}

// Linux keeps the abstract names of streams and of datagrams apart, as it does the ports of TCP and UDP.
static struct unix_name name_at(in_addr_t host, in_port_t port, enum scope scope)
{
	struct unix_name name = {.address.sun_family = AF_UNIX};
	int bytes = snprintf(name.address.sun_path + 1, sizeof name.address.sun_path - 1, PREFIX "%08x%04x%c%" PRIx64, host, port,
			     scope, identity.run);
	name.length = offsetof(struct sockaddr_un, sun_path) + 1 + bytes;
	return name;
}

static bool is_ours(const struct unix_name *name)
{
	const char *path = name->address.sun_path;
	return name->address.sun_family == AF_UNIX && !path[0] && strncmp(path + 1, PREFIX, strlen(PREFIX)) == 0;
}

bool is_virtual_socket(int fd)
{
	struct unix_name name = UNNAMED;
	REAL(getsockname)(fd, (struct sockaddr *)&name.address, &name.length);
	return is_ours(&name);
}

void show_address(const void *shown, socklen_t bytes, struct sockaddr *address, socklen_t *length)
{
	if (!address)
		return;
	memcpy(address, shown, bytes < *length ? bytes : *length);
	*length = bytes;
}

void show_name(const struct unix_name *name, struct sockaddr *address, socklen_t *length)
{
	if (!is_ours(name)) {
		show_address(&name->address, name->length, address, length);
		return;
	}
	char *scope = NULL;
	word host_and_port = strtoull(name->address.sun_path + 1 + strlen(PREFIX), &scope, 16);
	in_addr_t host = *scope == LOOPBACK_ONLY ? INADDR_LOOPBACK : (in_addr_t)(host_and_port >> 16);
	struct sockaddr_in internet = {.sin_family = AF_INET, .sin_port = htons((in_port_t)host_and_port), .sin_addr.s_addr = htonl(host)};
	show_address(&internet, sizeof internet, address, length);
}

static int bind_to(int fd, in_port_t port, enum scope scope)
{
	struct unix_name name = name_at(identity.address, port, scope);
	return REAL(bind)(fd, (struct sockaddr *)&name.address, name.length);
}

// A port has one owner, whatever its scope. Only a bind tells whether the name of the other scope is free.
static int take_port(int fd, in_port_t port, enum scope scope)
{
	int probe = REAL(socket)(AF_UNIX, is_stream(fd) ? SOCK_STREAM : SOCK_DGRAM, 0);
	bool is_taken = bind_to(probe, port, scope == ALL_HOSTS ? LOOPBACK_ONLY : ALL_HOSTS) < 0 && errno == EADDRINUSE;
	REAL(close)(probe);
	return is_taken ? fail_with(EADDRINUSE) : bind_to(fd, port, scope);
}

static int take_free_port(int fd, enum scope scope)
{
	if (is_virtual_socket(fd))
		return 0;
	for (int port = FIRST_FREE_PORT; port <= UINT16_MAX; port++) {
		int result = take_port(fd, port, scope);
		if (result == 0 || errno != EADDRINUSE)
			return result;
	}
	return -1;
}

int bind_if_unbound(int fd)
{
	return take_free_port(fd, ALL_HOSTS);
}

int bind_port(int fd, const struct sockaddr *address)
{
	if (!means_this_host(address) && host_of(address) != identity.address)
		return fail_with(EADDRNOTAVAIL);
	enum scope scope = is_loopback(host_of(address)) ? LOOPBACK_ONLY : ALL_HOSTS;
	return port_of(address) == 0 ? take_free_port(fd, scope) : take_port(fd, port_of(address), scope);
}

static bool was_refused(ssize_t result)
{
	return result < 0 && errno == ECONNREFUSED;
}

static ssize_t reach_from_within(int fd, in_addr_t host, in_port_t port, attempt *try_name, const void *context)
{
	struct unix_name inner = name_at(host, port, LOOPBACK_ONLY);
	struct unix_name outer = name_at(host, port, ALL_HOSTS);
	ssize_t result = try_name(fd, &inner, context);
	return was_refused(result) ? try_name(fd, &outer, context) : result;
}

// A test that is written for one machine connects to localhost. If this host has no such port, another's will do.
static ssize_t reach_localhost(int fd, in_port_t port, attempt *try_name, const void *context)
{
	ssize_t result = reach_from_within(fd, identity.address, port, try_name, context);
	if (!was_refused(result))
		return result;
	word hosts[MOST_HOSTS] = {0};
	QUERY(CALL_LIST_HOSTS, &hosts, COUNT(hosts));
	for (size_t i = 0; i < COUNT(hosts) && hosts[i]; i++) {
		result = reach_from_within(fd, hosts[i], port, try_name, context);
		if (!was_refused(result))
			return result;
	}
	return fail_with(ECONNREFUSED);
}

ssize_t reach(int fd, const struct sockaddr *address, attempt *try_name, const void *context)
{
	if (means_this_host(address))
		return reach_localhost(fd, port_of(address), try_name, context);
	struct unix_name name = name_at(host_of(address), port_of(address), ALL_HOSTS);
	return try_name(fd, &name, context);
}
