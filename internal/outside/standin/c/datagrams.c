// UDP on the private network.
#include "network.h"

#include <sys/select.h>
#include <sys/stat.h>

// UDP connects to any address, but a Unix socket only to one that exists. So the process keeps the others.
// Each is in the place of the descriptor that connected, and is found by the socket's inode, which a dup shares.
static struct absent_peer {
	ino_t socket;
	struct sockaddr_in address;
} absent_peers[FD_SETSIZE];

static ino_t inode_of(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static struct absent_peer *find_absent_peer(int fd)
{
	ino_t inode = inode_of(fd);
	for (size_t i = 0; inode && i < COUNT(absent_peers); i++) {
		if (absent_peers[i].socket == inode)
			return &absent_peers[i];
	}
	return NULL;
}

const struct sockaddr_in *absent_peer(int fd)
{
	const struct absent_peer *peer = find_absent_peer(fd);
	return peer ? &peer->address : NULL;
}

void forget_absent_peer(int fd)
{
	struct absent_peer *peer = find_absent_peer(fd);
	if (peer)
		peer->socket = 0;
}

// The kernel refuses a datagram for a socket that is connected to another.
static bool finds_nobody(void)
{
	return errno == ECONNREFUSED || errno == EPERM;
}

int connect_datagrams(int fd, const struct sockaddr *address)
{
	int result = try_to_connect(fd, address);
	if (result == 0 || !finds_nobody())
		return result;
	absent_peers[fd % FD_SETSIZE] = (struct absent_peer){inode_of(fd), *(const struct sockaddr_in *)address};
	const struct sockaddr nobody = {.sa_family = AF_UNSPEC}; // in place of an earlier peer
	return REAL(connect)(fd, &nobody, sizeof nobody);
}

struct datagram {
	const struct msghdr *message;
	int flags;
};

static ssize_t send_to(int fd, const struct unix_name *name, const void *context)
{
	const struct datagram *datagram = context;
	struct msghdr named = *datagram->message;
	named.msg_name = (void *)&name->address;
	named.msg_namelen = name->length;
	return REAL(sendmsg)(fd, &named, datagram->flags);
}

// A datagram that finds nobody, or a full queue, is lost.
ssize_t send_datagram(int fd, const struct msghdr *message, int flags)
{
	const struct datagram datagram = {message, flags | MSG_DONTWAIT};
	const void *to = is_internet(message->msg_name, message->msg_namelen) ? message->msg_name : absent_peer(fd);
	ssize_t bytes = to ? reach(fd, to, send_to, &datagram) : REAL(sendmsg)(fd, message, datagram.flags);
	return bytes < 0 && (errno == EAGAIN || finds_nobody()) ? (ssize_t)bytes_in(message) : bytes;
}
