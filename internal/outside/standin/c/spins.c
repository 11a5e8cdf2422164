// A thread that spins on memory makes no call, so nothing else could ever run. A timer of its CPU time samples it.
// If it keeps being found with the same registers and stack, it is getting nowhere, and is made to wait.
// A thread that computes never repeats itself, and so is left alone.
#include "lockstep.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_SAMPLES = 512, LONG_SAMPLES = 2, RED_ZONE = 128, STACK_BYTES = 512, PAGE_BYTES = 4096 };

// Linux's clock of the calling thread's time in user mode. A thread in a system call is not spinning.
#define USER_TIME_OF_THREAD ((clockid_t)-3)

// Only one thread runs at a time, so they share these.
static struct {
	const struct strand *strand;
	word visits;
	word states[MOST_SAMPLES];
	size_t count;
} samples;

int spin_signal(void)
{
	return SIGRTMAX - 1;
}

static word add_bytes(word hash, const void *start, size_t count)
{
	const unsigned char *bytes = start;
	for (size_t i = 0; i < count; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	return hash;
}

static word state_of(const mcontext_t *machine)
{
#ifdef __x86_64__
	word hash = add_bytes(0, machine->gregs, (REG_RIP + 1) * sizeof(greg_t));
	hash = add_bytes(hash, machine->fpregs->_xmm, sizeof machine->fpregs->_xmm);
	uintptr_t top = machine->gregs[REG_RSP] - RED_ZONE; // the signal's own frame lies below that
#else
	word hash = add_bytes(0, machine, sizeof *machine);
	uintptr_t top = machine->sp;
#endif
	size_t in_page = RED_ZONE + PAGE_BYTES - (top + RED_ZONE) % PAGE_BYTES; // the stack may end with its page
	return add_bytes(hash, (const void *)top, in_page < STACK_BYTES ? in_page : STACK_BYTES);
}

// A thread may stand still between two samples for other reasons, as when its virtual machine is held up.
// So it takes several to accuse a process. Once that has been caught, its run has no digest to lose.
static bool is_spinning(word state)
{
	static size_t repeats_needed = 4;
	size_t repeats = 0;
	for (size_t i = 0; i < samples.count && i < MOST_SAMPLES; i++)
		repeats += samples.states[i] == state;
	samples.states[samples.count++ % MOST_SAMPLES] = state;
	if (repeats < repeats_needed)
		return false;
	repeats_needed = 1;
	return true;
}

static void sample(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	struct strand *self = current_strand();
	if (!self)
		return;
	if (samples.strand != self || samples.visits != self->visits) {
		samples.strand = self;
		samples.visits = self->visits;
		samples.count = 0;
	}
	if (samples.count > LONG_SAMPLES && self->mailboxes)
		self->mailboxes->has_computed = true;
	if (is_spinning(state_of(&((ucontext_t *)context)->uc_mcontext))) {
		pause_spinning(self);
		samples.count = 0;
	}
}

void watch_for_spinning(struct strand *self)
{
	REAL(sigaction)(spin_signal(), &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = spin_signal()};
	event._sigev_un._tid = (pid_t)REAL(syscall)(SYS_gettid);
	const struct timespec tick = {.tv_nsec = MILLISECOND / NANOSECOND};
	if (REAL(timer_create)(USER_TIME_OF_THREAD, &event, &self->spin_timer) == 0)
		REAL(timer_settime)(self->spin_timer, 0, &(struct itimerspec){tick, tick}, NULL);
}
