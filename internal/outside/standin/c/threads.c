// Threads take turns: each is a strand of its own, and runs only when ibsim answers it.
#include "lockstep.h"

#include <limits.h>
#include <unistd.h>

struct launch {
	void *(*routine)(void *);
	void *argument;
	int channel;
};

static pthread_key_t ending;

// end_thread puts itself off, so that the program's own destructors still run in lockstep.
static void end_thread(void *rounds)
{
	if ((uintptr_t)rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
		pthread_setspecific(ending, (char *)rounds + 1);
	} else if (lockstep()) {
		wake_sleepers(&strands, INT_MAX);
		end_strand();
	}
}

void adopt_thread(struct strand *self)
{
	if (!self->next)
		pthread_key_create(&ending, end_thread);
	pthread_setspecific(ending, (void *)1);
}

static void *run_thread(void *start)
{
	static __thread struct strand self;
	struct launch launch = *(struct launch *)start;
	begin_strand(&self, launch.channel, false);
	return launch.routine(launch.argument);
}

EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes, void *(*routine)(void *),
			  void *restrict argument)
{
	if (!lockstep())
		return REAL(pthread_create)(thread, attributes, routine, argument);
	struct launch launch = {.routine = routine, .argument = argument};
	int ibsims_end;
	if (!open_channel(&launch.channel, &ibsims_end))
		return EAGAIN;
	int error = REAL(pthread_create)(thread, attributes, run_thread, &launch);
	if (error)
		REAL(close)(launch.channel);
	announce(CALL_ADD_THREAD, ibsims_end, 0);
	return error;
}

static struct strand *strand_of(pthread_t thread)
{
	struct strand *s = strands;
	while (s && !pthread_equal(s->thread, thread))
		s = s->next;
	return s;
}

static int join(pthread_t thread, void **result, picos until)
{
	struct strand *self = lockstep();
	while (self && !pthread_equal(thread, self->thread) && strand_of(thread)) {
		obey_cancellation(self);
		if (!sleep_on(self, &strands, until, "a thread to end"))
			return ETIMEDOUT;
	}
	return REAL(pthread_join)(thread, result);
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
	return join(thread, result, NEVER);
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *time)
{
	return join(thread, result, deadline_at(CLOCK_REALTIME, time));
}

// A thread cancels itself in its own turn. The C library would have it unwind at once, beside the caller.
EXPORT int pthread_cancel(pthread_t thread)
{
	struct strand *self = lockstep();
	struct strand *target = self ? strand_of(thread) : NULL;
	if (!target)
		return REAL(pthread_cancel)(thread);
	target->cancelled = true;
	target->awaited = NULL;
	self->stirs |= STIR_RELEASED;
	return 0;
}

void obey_cancellation(struct strand *self)
{
	if (self->cancelled) {
		self->cancelled = false;
		REAL(pthread_cancel)(self->thread);
	}
	REAL(pthread_testcancel)();
}

EXPORT void pthread_testcancel(void)
{
	struct strand *self = current_strand();
	if (self)
		obey_cancellation(self);
	else
		REAL(pthread_testcancel)();
}

bool sleep_on(struct strand *self, const void *object, picos until, const char *what)
{
	self->awaited = object;
	while (self->awaited && self->now < until)
		block(self, until, NULL, 0, what);
	bool woken = !self->awaited;
	self->awaited = NULL;
	note_progress(self);
	return woken;
}

int wake_sleepers(const void *object, int most)
{
	struct strand *self = current_strand();
	int woken = 0;
	for (struct strand *s = self ? strands : NULL; s && woken < most; s = s->next) {
		if (s->awaited == object) {
			s->awaited = NULL;
			self->stirs |= STIR_RELEASED;
			woken++;
		}
	}
	return woken;
}
