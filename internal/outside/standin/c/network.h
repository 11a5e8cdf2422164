// The hosts of a run share a private IPv4 network, over which programs exchange their addresses.
// Its sockets are Unix sockets with abstract names, so nothing listens on any real port, and each host has ports of its own.
#ifndef IBSIM_NETWORK_H
#define IBSIM_NETWORK_H

#include <netinet/in.h>
#include <sys/un.h>

#include "lockstep.h"

// What a message takes over that network, as between two hosts on one Ethernet switch. Its sender is held up that long.
#define SIDE_CHANNEL_DELAY (20 * MICROSECOND)

struct unix_name {
	struct sockaddr_un address;
	socklen_t length;
};

#define UNNAMED ((struct unix_name){.length = sizeof(struct sockaddr_un)})

// ports.c

bool is_internet(const struct sockaddr *address, socklen_t length);
bool is_virtual_socket(int fd);
// show_address hands the program as much of an address as it has room for.
void show_address(const void *shown, socklen_t bytes, struct sockaddr *address, socklen_t *length);
// show_name hands the program a name that the kernel gave, as an IPv4 address if it is one of ours.
void show_name(const struct unix_name *name, struct sockaddr *address, socklen_t *length);
int bind_port(int fd, const struct sockaddr *address);
// bind_if_unbound gives a socket a free port.
int bind_if_unbound(int fd);

typedef ssize_t attempt(int fd, const struct unix_name *name, const void *context);
// reach tries each name that an IPv4 address can mean, until the answer is not ECONNREFUSED.
ssize_t reach(int fd, const struct sockaddr *address, attempt *try_name, const void *context);

// sockets.c

bool is_stream(int fd);
int try_to_connect(int fd, const struct sockaddr *address);

// datagrams.c

int connect_datagrams(int fd, const struct sockaddr *address);
// absent_peer returns the address that a socket was connected to while nobody had that, or NULL.
const struct sockaddr_in *absent_peer(int fd);
void forget_absent_peer(int fd);
ssize_t send_datagram(int fd, const struct msghdr *message, int flags);

// transfers.c, pipes.c

size_t bytes_in(const struct msghdr *message);
// rest_of returns the message without its first bytes, or as much of that as lies in one part.
struct msghdr rest_of(const struct msghdr *message, size_t done, struct iovec *part);
ssize_t write_to_pipe(struct strand *self, int fd, ino_t inode, const struct msghdr *message);

// names.c

bool resolve(const char *name, struct in_addr *address);

static inline bool is_loopback(in_addr_t host_order)
{
	return host_order >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

#endif
