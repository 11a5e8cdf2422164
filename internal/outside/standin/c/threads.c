// Threads take turns: each is a strand of its own, and runs only when ibsim answers it.
#include "lockstep.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct launch {
	void *(*routine)(void *);
	void *argument;
	int channel;
	struct launch *next;
	pthread_t thread;
};

static struct launch *unstarted; // they count as running for pthread_join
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
	struct launch *launch = start;
	begin_strand(&self, launch->channel, false);
	struct launch **link = &unstarted;
	while (*link != launch)
		link = &(*link)->next;
	*link = launch->next;
	struct launch copy = *launch;
	free(launch);
	return copy.routine(copy.argument);
}

EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes, void *(*routine)(void *),
			  void *restrict argument)
{
	if (!lockstep())
		return REAL(pthread_create)(thread, attributes, routine, argument);
	int channel = add_strand(CALL_ADD_THREAD);
	struct launch *launch = channel < 0 ? NULL : malloc(sizeof *launch);
	int error = EAGAIN;
	if (launch) {
		*launch = (struct launch){routine, argument, channel, unstarted, 0};
		error = REAL(pthread_create)(thread, attributes, run_thread, launch);
	}
	if (error) {
		free(launch);
		REAL(close)(channel);
		return error;
	}
	launch->thread = *thread;
	unstarted = launch;
	return 0;
}

static struct strand *strand_of(pthread_t thread)
{
	struct strand *s = strands;
	while (s && !pthread_equal(s->thread, thread))
		s = s->next;
	return s;
}

// await_start lets a thread that has just been created begin.
static void await_start(struct strand *self, pthread_t thread)
{
	const struct launch *launch = unstarted;
	while (launch) {
		if (pthread_equal(launch->thread, thread)) {
			spend(self, NANOSECOND);
			launch = unstarted;
		} else {
			launch = launch->next;
		}
	}
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
	struct strand *self = lockstep();
	if (self && !pthread_equal(thread, self->thread)) {
		await_start(self, thread);
		while (strand_of(thread)) {
			obey_cancellation(self);
			sleep_on(self, &strands, NEVER, "a thread to end");
		}
	}
	return REAL(pthread_join)(thread, result);
}

// A thread cancels itself in its own turn. The C library would have it unwind at once, beside the caller.
EXPORT int pthread_cancel(pthread_t thread)
{
	struct strand *self = lockstep();
	if (self)
		await_start(self, thread);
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
