// How threads join the run and leave it, and the calls that they make in between.
#include "lockstep.h"

#include <fcntl.h>
#include <stdio.h>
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
	watch_for_hidden_waits();
	remember_preload();
	follow_forks();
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
	self->next = is_process ? NULL : strands; // its creator waits meanwhile
	strands = self;
	current = self;
	if (is_process)
		hold_lifeline();
	word pid = REAL(syscall)(SYS_getpid);
	word tid = REAL(syscall)(SYS_gettid);
	int memory = open_mailboxes(self);
	exchange(self, &(struct request){CALL_BEGIN, WORDS(is_process, pid, tid, (word)&identity), INTO(&identity), &memory, memory >= 0});
	REAL(close)(memory);
	note_progress(self);
	adopt_thread(self);
	watch_for_spinning(self);
	trap_cycle_counter(true);
}

void end_strand(void)
{
	struct strand *self = current;
	REAL(timer_delete)(self->spin_timer);
	struct strand **link = &strands;
	while (*link != self)
		link = &(*link)->next;
	*link = self->next;
	exchange(self, &(struct request){.call = CALL_END});
	current = NULL;
	close_mailboxes(self);
	shutdown(self->channel, SHUT_RDWR); // which ends its turn
	REAL(close)(self->channel);
}

bool open_channel(int *its_end, int *ibsims_end)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	*its_end = fcntl(ends[0], F_DUPFD_CLOEXEC, CHANNEL_FD + 1);
	*ibsims_end = ends[1];
	REAL(close)(ends[0]);
	if (*its_end < 0)
		REAL(close)(ends[1]);
	return *its_end >= 0;
}

void announce(enum call what, int ibsims_end, pid_t pid)
{
	act(&(struct request){.call = what, WORDS(pid), .fds = &ibsims_end, .fd_count = 1});
	REAL(close)(ibsims_end);
}

static int call(const struct request *request, bool changes)
{
	struct strand *self = lockstep();
	if (!self)
		return ENODEV;
	int error = exchange(self, request);
	if (changes && !error) {
		note_progress(self);
		fire_timers(self);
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
