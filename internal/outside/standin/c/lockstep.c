// The channel to ibsim: each thread has a socket, on which it sends a request and then waits for the reply.
#include "lockstep.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct identity identity;
struct strand *strands;
word news;

static __thread struct strand *current __attribute__((tls_model("initial-exec")));

// Other libraries' constructors may run before ours, so the first visit joins the run.
__attribute__((constructor)) static void join_run(void)
{
	static bool tried;
	static struct strand first;
	if (tried)
		return;
	tried = true;
	if (fcntl(CHANNEL_FD, F_GETFD) < 0)
		return;
	// What a program has printed is kept if it is killed, and a crash leaves no file.
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	take_over_signals();
	begin_strand(&first, CHANNEL_FD, true);
}

struct strand *current_strand(void)
{
	return current && !current->in_call ? current : NULL;
}

struct strand *lockstep(void)
{
	join_run();
	struct strand *self = current_strand();
	if (self)
		self->visits++;
	return self;
}

void begin_strand(struct strand *self, int channel, bool is_process)
{
	*self = (struct strand){.channel = channel, .thread = pthread_self()};
	current = self;
	word pid = REAL(syscall)(SYS_getpid);
	exchange(self, &(struct request){CALL_BEGIN, WORDS(is_process, pid, (word)&identity), INTO(&identity)});
	note_progress(self);
	self->next = is_process ? NULL : strands;
	strands = self;
	adopt_thread(self);
	watch_for_spinning(self);
	trap_cycle_counter(true);
}

void end_strand(void)
{
	struct strand *self = current;
	timer_delete(self->spin_timer);
	struct strand **link = &strands;
	while (*link != self)
		link = &(*link)->next;
	*link = self->next;
	exchange(self, &(struct request){.call = CALL_END});
	current = NULL;
	REAL(close)(self->channel); // which ends its turn
}

int add_strand(enum call what)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	int channel = fcntl(ends[0], F_DUPFD_CLOEXEC, CHANNEL_FD + 1);
	REAL(close)(ends[0]);
	if (channel >= 0)
		act(&(struct request){what, .fds = &ends[1], .fd_count = 1});
	REAL(close)(ends[1]);
	return channel;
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

static void send_request(struct strand *self, const struct request *request)
{
	struct request_header header = {request->call, self->now, self->stirs};
	struct iovec parts[] = {{&header, sizeof header}, {(void *)request->arguments, request->argument_count * sizeof(word)}};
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
	self->stirs = 0;
}

int exchange(struct strand *self, const struct request *request)
{
	int saved_errno = errno;
	self->in_call = true;
	send_request(self, request);

	struct reply_header reply = {0};
	struct iovec parts[] = {{&reply, sizeof reply}, {request->results, request->result_bytes}};
	transfer(SYS_recvmsg, self->channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT(parts)});
	self->engine_now = reply.now;
	self->now = reply.now + reply.cost;
	news = reply.news;

	self->in_call = false;
	errno = saved_errno;
	return (int)reply.error;
}

static int call(const struct request *request, bool changes)
{
	struct strand *self = lockstep();
	if (!self)
		return ENODEV;
	int error = exchange(self, request);
	if (changes && !error) {
		note_progress(self);
		ring_alarm(self);
	} else {
		self->keeps_up = true;
		look_in_vain(self);
	}
	return error;
}

int act(const struct request *request)
{
	return call(request, true);
}

int inquire(const struct request *request)
{
	return call(request, false);
}
