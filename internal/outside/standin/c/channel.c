// The channel to ibsim. Each thread has a socket, on which it sends a request and then waits for the reply.
// To wake an idle core takes ten times as long as a call, so a side that is still awake gets its message by shared memory.
#include "lockstep.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int open_mailboxes(struct strand *self)
{
	int fd = memfd_create("ibsim", MFD_CLOEXEC);
	void *memory = MAP_FAILED;
	if (fd >= 0 && ftruncate(fd, sizeof *self->mailboxes) == 0)
		memory = mmap(NULL, sizeof *self->mailboxes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		REAL(close)(fd);
		return -1;
	}
	madvise(memory, sizeof *self->mailboxes, MADV_DONTFORK);
	self->mailboxes = memory;
	return fd;
}

void close_mailboxes(const struct strand *self)
{
	if (self->mailboxes)
		munmap(self->mailboxes, sizeof *self->mailboxes);
}

static bool change(struct mailbox *box, word from, word to)
{
	return __atomic_compare_exchange_n(&box->state, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// transfer goes round the C library, where a thread could be cancelled in the middle of a call.
static void transfer(long system_call, int channel, struct msghdr *message)
{
	long bytes;
	do
		bytes = REAL(syscall)(system_call, channel, message, MSG_NOSIGNAL);
	while (bytes < 0 && errno == EINTR);
	if (bytes <= 0) // the run is over
		_exit(1);
}

static void send_on_socket(const struct strand *self, struct request_header *header, const struct request *request)
{
	struct iovec parts[] = {{header, sizeof *header}, {(void *)request->arguments, request->argument_count * sizeof(word)}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(MOST_PASSED_FDS * sizeof(int))];
	} rights;
	if (request->fd_count > 0) {
		size_t bytes = request->fd_count * sizeof(int);
		rights.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
		memcpy(CMSG_DATA(&rights.header), request->fds, bytes);
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(bytes);
	}
	transfer(SYS_sendmsg, self->channel, &message);
}

static void send_request(const struct strand *self, const struct request *request)
{
	struct request_header header = {request->call, self->now, self->stirs};
	if (self->stays_awake) {
		struct mailbox *box = &self->mailboxes->request;
		self->mailboxes->reply.state = BOX_AWAITED;
		box->cpu = sched_getcpu();
		memcpy(box->words, &header, sizeof header);
		box->count = sizeof header / sizeof(word);
		for (size_t i = 0; i < request->argument_count; i++)
			box->words[box->count++] = request->arguments[i];
		if (change(box, BOX_AWAITED, request->fd_count == 0 ? BOX_FULL : BOX_UNUSED) && request->fd_count == 0)
			return;
	}
	send_on_socket(self, &header, request);
}

static int64_t wall_microseconds(void)
{
	struct timespec now = {0};
	REAL(syscall)(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_awaited(const struct mailbox *box)
{
	return __atomic_load_n(&box->state, __ATOMIC_SEQ_CST) == BOX_AWAITED;
}

// linger reports whether the reply has come by the mailbox. A thread that has given up its turn always yields, since another may need its core.
static bool linger(struct mailbox *box, bool keeps_turn)
{
	enum { AWAKE_MICROSECONDS = 100, LOOKS_PER_YIELD = 20000, YIELDS_PER_READING = 4 };
	int64_t from = 0;
	for (int yields = 1; is_awaited(box); yields++) {
		int looks = keeps_turn && box->cpu != (word)sched_getcpu() ? LOOKS_PER_YIELD : 0;
		while (looks > 0 && is_awaited(box))
			looks--;
		if (is_awaited(box))
			REAL(sched_yield)();
		if (yields % YIELDS_PER_READING != 0)
			continue;
		int64_t now = wall_microseconds();
		from = from ? from : now;
		if (now - from > AWAKE_MICROSECONDS)
			change(box, BOX_AWAITED, BOX_UNUSED);
	}
	return change(box, BOX_FULL, BOX_UNUSED);
}

static struct reply_header receive_reply(const struct strand *self, const struct request *request)
{
	struct reply_header header = {0};
	if (self->stays_awake && linger(&self->mailboxes->reply, request->call != CALL_WAIT)) {
		const struct mailbox *box = &self->mailboxes->reply;
		size_t bytes = box->count * sizeof(word) - sizeof header;
		memcpy(&header, box->words, sizeof header);
		if (request->results)
			memcpy(request->results, (const char *)box->words + sizeof header, bytes < request->result_bytes ? bytes : request->result_bytes);
		return header;
	}
	struct iovec parts[] = {{&header, sizeof header}, {request->results, request->result_bytes}};
	transfer(SYS_recvmsg, self->channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT(parts)});
	return header;
}

int exchange(struct strand *self, const struct request *request)
{
	int saved_errno = errno;
	hold_signals(self);
	self->in_call = true;
	send_request(self, request);
	struct reply_header reply = receive_reply(self, request);
	self->stirs = 0;
	self->engine_now = reply.now;
	self->now = reply.now + reply.cost;
	self->stays_awake = reply.stay_awake && self->mailboxes;
	news = reply.news;
	self->in_call = false;
	admit_signals(self, request->call == CALL_WAIT && request->arguments[0] == WAIT_BLOCKED);
	errno = saved_errno;
	return (int)reply.error;
}
