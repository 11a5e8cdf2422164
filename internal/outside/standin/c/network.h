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

bool is_internet(const struct sockaddr *address, socklen_t length);
bool is_virtual_socket(int fd);
bool is_loopback(in_addr_t host_order);
// name_for returns the Unix name of a port. An address that can only mean this host counts as the host's own.
struct unix_name name_for(const struct sockaddr *address);
// show_name hands the program a name that the kernel gave, as an IPv4 address if it is one of ours.
void show_name(const struct unix_name *name, struct sockaddr *address, socklen_t *length);
// bind_if_unbound gives a socket a free port.
int bind_if_unbound(int fd);

#endif
