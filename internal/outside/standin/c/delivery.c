// A thread takes signals only in its turn. Or else a handler would run, or a process die, beside the one that sent the signal.
#include "lockstep.h"

#include <unistd.h>

void hold_signals(struct strand *self)
{
	sigset_t all;
	sigfillset(&all);
	REAL(pthread_sigmask)(SIG_BLOCK, &all, &self->mask);
}

void note_signal(struct strand *self, int number)
{
	struct sigaction action = {0};
	REAL(sigaction)(number, NULL, &action);
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || number == SIGURG || number == spin_signal())
		return;
	enum interruption how = action.sa_flags & SA_RESTART ? INTERRUPTED_TO_RESTART : INTERRUPTED;
	self->interruption = how > self->interruption ? how : self->interruption;
}

void admit_signals(struct strand *self, bool was_blocked)
{
	sigset_t pending;
	if (was_blocked && sigpending(&pending) == 0 && !sigisemptyset(&pending)) {
		for (int number = 1; number < NSIG; number++) {
			if (sigismember(&pending, number) && !sigismember(&self->mask, number))
				note_signal(self, number);
		}
	}
	enum interruption noted = self->interruption; // a handler may wait too
	REAL(pthread_sigmask)(SIG_SETMASK, &self->mask, NULL);
	self->interruption = noted;
}

// A signal that was pending before a wait ends that at once.
bool wait_under_mask(const sigset_t *mask, sigset_t *before)
{
	pthread_sigmask(SIG_BLOCK, NULL, before);
	if (!mask)
		return true;
	sigset_t but_for_ours = *mask;
	sigaddset(&but_for_ours, SIGURG);
	bool is_quiet = REAL(ppoll)(NULL, 0, &(struct timespec){0}, &but_for_ours) == 0;
	if (is_quiet)
		pthread_sigmask(SIG_SETMASK, mask, NULL);
	return is_quiet;
}

EXPORT int sigsuspend(const sigset_t *mask)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(sigsuspend)(mask);
	sigset_t before;
	bool waits = wait_under_mask(mask, &before);
	while (waits)
		waits = block(self, NEVER, NULL, 0, "a signal") == NOT_INTERRUPTED;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return fail_with(EINTR);
}

EXPORT int sigtimedwait(const sigset_t *restrict signals, siginfo_t *restrict info, const struct timespec *restrict timeout)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(sigtimedwait)(signals, info, timeout);
	note_progress(self);
	sigset_t awaited = without_ours(signals);
	picos until = timeout ? later(self->now, duration_of(timeout) + NANOSECOND) : NEVER;
	int number;
	while ((number = REAL(sigtimedwait)(&awaited, info, &(struct timespec){0})) < 0 && self->now < until) {
		obey_cancellation(self);
		block(self, until, NULL, 0, "a signal");
	}
	return number;
}

EXPORT int sigwaitinfo(const sigset_t *restrict signals, siginfo_t *restrict info)
{
	return sigtimedwait(signals, info, NULL);
}

EXPORT int sigwait(const sigset_t *restrict signals, int *restrict number)
{
	*number = sigtimedwait(signals, NULL, NULL);
	return *number < 0 ? errno : 0;
}

static int tell_of_signal(int result, pid_t target, int number)
{
	if (result == 0 && number != 0)
		TELL(CALL_SIGNALLED, target, number);
	return result;
}

EXPORT int kill(pid_t pid, int number)
{
	pid_t target = real_pid(pid);
	return tell_of_signal(REAL(kill)(target, number), target, number);
}

EXPORT int killpg(pid_t group, int number)
{
	return kill(-real_pid(group), number);
}

EXPORT int sigqueue(pid_t pid, int number, const union sigval value)
{
	pid_t target = real_pid(pid);
	return tell_of_signal(REAL(sigqueue)(target, number, value), target, number);
}

EXPORT int pthread_kill(pthread_t thread, int number)
{
	struct strand *self = lockstep();
	if (self)
		self->stirs |= STIR_RELEASED;
	return REAL(pthread_kill)(thread, number);
}
