// Reads and writes. One that would block gives up the thread's turn instead.
#include "network.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// was_reset marks the sockets that have sent once to a peer that had closed.
static bool was_reset[FD_SETSIZE];

size_t bytes_in(const struct msghdr *message)
{
	size_t bytes = 0;
	for (size_t i = 0; i < message->msg_iovlen; i++)
		bytes += message->msg_iov[i].iov_len;
	return bytes;
}

struct msghdr rest_of(const struct msghdr *message, size_t done, struct iovec *part)
{
	if (done == 0)
		return *message;
	const struct iovec *next = message->msg_iov;
	for (; done >= next->iov_len; next++)
		done -= next->iov_len;
	*part = (struct iovec){(char *)next->iov_base + done, next->iov_len - done};
	return (struct msghdr){.msg_iov = part, .msg_iovlen = 1};
}

static ssize_t receive_once(struct strand *self, int fd, struct msghdr *message, int flags)
{
	if (!await_fd(self, fd, POLLIN, !(flags & MSG_DONTWAIT), "data on a socket"))
		return -1;
	note_progress(self);
	struct unix_name name = UNNAMED;
	struct msghdr own = *message;
	own.msg_name = &name.address;
	own.msg_namelen = name.length;
	ssize_t bytes = REAL(recvmsg)(fd, &own, flags | MSG_DONTWAIT);
	if (bytes >= 0) {
		name.length = own.msg_namelen;
		show_name(&name, message->msg_name, &message->msg_namelen);
		message->msg_controllen = own.msg_controllen;
		message->msg_flags = own.msg_flags;
	}
	return bytes;
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(recvmsg)(fd, message, flags);
	ssize_t done = receive_once(self, fd, message, flags);
	bool wants_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(fd);
	for (ssize_t more = done; wants_all && more > 0 && (size_t)done < bytes_in(message);) {
		struct iovec part;
		struct msghdr rest = rest_of(message, done, &part);
		more = receive_once(self, fd, &rest, flags);
		done += more > 0 ? more : 0;
	}
	return done;
}

EXPORT ssize_t recvfrom(int fd, void *restrict buffer, size_t bytes, int flags, __SOCKADDR_ARG any, socklen_t *restrict length)
{
	struct msghdr message = {.msg_iov = &(struct iovec){buffer, bytes}, .msg_iovlen = 1};
	bool wants_name = any.__sockaddr__ && length;
	if (wants_name) {
		message.msg_name = any.__sockaddr__;
		message.msg_namelen = *length;
	}
	ssize_t done = recvmsg(fd, &message, flags);
	if (done >= 0 && wants_name)
		*length = message.msg_namelen;
	return done;
}

EXPORT ssize_t recv(int fd, void *buffer, size_t bytes, int flags)
{
	return recvfrom(fd, buffer, bytes, flags, (struct sockaddr *)NULL, NULL);
}

EXPORT ssize_t readv(int fd, const struct iovec *parts, int count)
{
	struct strand *self = lockstep();
	if (self && !await_fd(self, fd, POLLIN, true, "data, in read"))
		return -1;
	if (self)
		note_progress(self);
	return REAL(readv)(fd, parts, count);
}

EXPORT ssize_t read(int fd, void *buffer, size_t bytes)
{
	return bytes > 0 ? readv(fd, &(struct iovec){buffer, bytes}, 1) : REAL(read)(fd, buffer, bytes);
}

EXPORT ssize_t __read_chk(int fd, void *buffer, size_t bytes, size_t room)
{
	return bytes > room ? fail_with(EFAULT) : read(fd, buffer, bytes);
}

EXPORT ssize_t __recv_chk(int fd, void *buffer, size_t bytes, size_t room, int flags)
{
	return bytes > room ? fail_with(EFAULT) : recv(fd, buffer, bytes, flags);
}

EXPORT ssize_t __recvfrom_chk(int fd, void *buffer, size_t bytes, size_t room, int flags, struct sockaddr *from, socklen_t *length)
{
	return bytes > room ? fail_with(EFAULT) : recvfrom(fd, buffer, bytes, flags, from, length);
}

// TCP learns only by the answer to a write that its peer has closed, and many programs end with such a write.
static ssize_t meet_closed_peer(int fd, const struct msghdr *message, int flags)
{
	if (fd < FD_SETSIZE && !was_reset[fd] && is_virtual_socket(fd)) {
		was_reset[fd] = true;
		return (ssize_t)bytes_in(message);
	}
	if (!(flags & MSG_NOSIGNAL))
		(void)raise(SIGPIPE);
	return fail_with(EPIPE);
}

static ssize_t send_whole(struct strand *self, int fd, const struct msghdr *message, int flags)
{
	size_t done = 0;
	do {
		struct iovec part;
		struct msghdr rest = rest_of(message, done, &part);
		ssize_t bytes = REAL(sendmsg)(fd, &rest, flags | MSG_DONTWAIT | MSG_NOSIGNAL);
		if (bytes >= 0)
			done += bytes;
		else if (errno == EPIPE)
			return meet_closed_peer(fd, message, flags);
		else if (errno != EAGAIN || !await_fd(self, fd, POLLOUT, !(flags & MSG_DONTWAIT), "room on a socket"))
			return done > 0 ? (ssize_t)done : -1;
	} while (done < bytes_in(message));
	return (ssize_t)done;
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(sendmsg)(fd, message, flags);
	if (is_internet(message->msg_name, message->msg_namelen) && bind_if_unbound(fd) < 0)
		return -1;
	bool is_virtual = is_virtual_socket(fd);
	if (is_virtual)
		spend(self, SIDE_CHANNEL_DELAY);
	note_progress(self);
	return is_virtual && !is_stream(fd) ? send_datagram(fd, message, flags) : send_whole(self, fd, message, flags);
}

EXPORT ssize_t sendto(int fd, const void *buffer, size_t bytes, int flags, __CONST_SOCKADDR_ARG any, socklen_t length)
{
	struct iovec part = {(void *)buffer, bytes};
	struct msghdr message = {.msg_name = (void *)any.__sockaddr__, .msg_namelen = length, .msg_iov = &part, .msg_iovlen = 1};
	return sendmsg(fd, &message, flags);
}

EXPORT ssize_t send(int fd, const void *buffer, size_t bytes, int flags)
{
	return sendto(fd, buffer, bytes, flags, (struct sockaddr *)NULL, 0);
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
	struct strand *self = lockstep();
	struct stat status;
	if (!self || count < 0 || fstat(fd, &status) < 0)
		return REAL(writev)(fd, parts, count);
	struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
	if (S_ISSOCK(status.st_mode))
		return sendmsg(fd, &message, 0);
	if (S_ISFIFO(status.st_mode) && is_blocking(fd))
		return write_to_pipe(self, fd, status.st_ino, &message);
	return REAL(writev)(fd, parts, count);
}

EXPORT ssize_t write(int fd, const void *buffer, size_t bytes)
{
	return lockstep() ? writev(fd, &(struct iovec){(void *)buffer, bytes}, 1) : REAL(write)(fd, buffer, bytes);
}

// A program that closes all its descriptors must not lose its way to ibsim.
static bool is_the_runs(int fd)
{
	for (const struct strand *s = strands; s; s = s->next) {
		if (fd == s->channel || fd == LIFELINE_FD || fd == OWN_LIFELINE_FD)
			return true;
	}
	return false;
}

EXPORT int close(int fd)
{
	if (fd >= 0 && fd < FD_SETSIZE)
		was_reset[fd] = false;
	if (!lockstep())
		return REAL(close)(fd);
	forget_timerfd(fd);
	return is_the_runs(fd) ? 0 : REAL(close)(fd);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (!lockstep())
		return REAL(close_range)(first, last, flags);
	for (unsigned fd = first; fd <= last && fd < FD_SETSIZE; fd++) {
		if (!is_the_runs((int)fd))
			REAL(close_range)(fd, fd, flags);
	}
	return last < FD_SETSIZE ? 0 : REAL(close_range)(first > FD_SETSIZE ? first : FD_SETSIZE, last, flags);
}

EXPORT void closefrom(int first)
{
	close_range(first, UINT_MAX, 0);
}
