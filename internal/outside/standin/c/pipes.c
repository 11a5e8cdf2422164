// Blocking writes to pipes. In the kernel one would keep the thread's turn, until ibsim's SIGURG cut it short.
#include "network.h"

#include <fcntl.h>
#include <sys/uio.h>

static ssize_t write_parts(int fd, const struct msghdr *message)
{
	return REAL(writev)(fd, message->msg_iov, (int)message->msg_iovlen);
}

// No other thread of the run has a turn meanwhile, so none sees the flag.
static ssize_t write_what_fits(int fd, const struct msghdr *message)
{
	int flags = fcntl(fd, F_GETFL);
	fcntl(fd, F_SETFL, flags | O_NONBLOCK);
	ssize_t bytes = write_parts(fd, message);
	fcntl(fd, F_SETFL, flags);
	return bytes;
}

ssize_t write_to_pipe(struct strand *self, int fd, ino_t inode, const struct msghdr *message)
{
	// ibsim empties the pipe of the output in wall time, so that is never waited for in virtual time.
	bool is_the_output = inode == identity.output_inode;
	size_t done = 0;
	do {
		struct iovec part;
		struct msghdr rest = rest_of(message, done, &part);
		ssize_t bytes = is_the_output ? write_parts(fd, &rest) : write_what_fits(fd, &rest);
		if (bytes >= 0)
			done += bytes;
		else if (errno != EAGAIN || !await_fd(self, fd, POLLOUT, true, "room in a pipe"))
			return done > 0 ? (ssize_t)done : -1;
	} while (done < bytes_in(message));
	return (ssize_t)done;
}
