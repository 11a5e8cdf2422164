// Alarms, POSIX timers and timerfds, in virtual time. No wait outlasts the next of them, and each call fires those that are due.
#include "lockstep.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct timer {
	enum { UNUSED, SIGNALS, COUNTS } kind;
	clockid_t clock;
	picos due, period;
	int number; // of its signal, or of the eventfd that stands for a timerfd
	union sigval value;
};

static struct timer timers[128] = {{SIGNALS, CLOCK_MONOTONIC, NEVER, .number = SIGALRM}}; // the first is the alarm
static picos next_due = NEVER;

static void find_next_due(void)
{
	next_due = NEVER;
	for (size_t i = 0; i < COUNT(timers); i++) {
		if (timers[i].kind != UNUSED && timers[i].due < next_due)
			next_due = timers[i].due;
	}
}

picos timers_due(void)
{
	return next_due;
}

void stop_timers(void)
{
	for (size_t i = 0; i < COUNT(timers); i++)
		timers[i].due = NEVER;
	next_due = NEVER;
}

// As in Linux, the first thread takes the signal unless it blocks that.
static void send_signal(struct strand *self, int number, union sigval value)
{
	struct strand *taker = NULL;
	REAL(pthread_sigmask)(SIG_BLOCK, NULL, &self->mask);
	for (struct strand *s = strands; s; s = s->next) // the oldest is the last
		taker = sigismember(&s->mask, number) ? taker : s;
	self->stirs |= STIR_RELEASED;
	if (taker == self)
		note_signal(self, number);
	if (taker)
		pthread_sigqueue(taker->thread, number, value);
	else
		REAL(sigqueue)(REAL(getpid)(), number, value);
}

void fire_timers(struct strand *self)
{
	for (size_t i = 0; i < COUNT(timers) && next_due <= self->now; i++) {
		struct timer *t = &timers[i];
		if (t->kind == UNUSED || t->due > self->now)
			continue;
		picos expiries = t->period ? 1 + (self->now - t->due) / t->period : 1;
		t->due = t->period ? later(t->due, expiries * t->period) : NEVER;
		find_next_due();
		if (t->kind == COUNTS)
			eventfd_write(t->number, expiries);
		else if (t->number)
			send_signal(self, t->number, t->value);
	}
}

static int tell_setting(const struct timer *t, struct itimerspec *setting)
{
	picos now = current_strand()->now;
	picos left = t->due > now ? t->due - now : NANOSECOND;
	if (setting)
		*setting = (struct itimerspec){timespec_of(t->period), timespec_of(t->due == NEVER ? 0 : left)};
	return 0;
}

static int set(struct timer *t, bool is_absolute, const struct itimerspec *setting, struct itimerspec *old)
{
	struct strand *self = current_strand();
	const struct timespec *value = &setting->it_value;
	note_progress(self);
	tell_setting(t, old);
	t->period = duration_of(&setting->it_interval);
	t->due = is_absolute ? deadline_at(t->clock, value) : later(self->now, duration_of(value));
	if (value->tv_sec == 0 && value->tv_nsec == 0)
		t->due = NEVER;
	find_next_due();
	self->stirs |= STIR_RELEASED; // the other threads' waits must not outlast it
	return 0;
}

static struct timer *add(struct timer timer)
{
	for (size_t i = 0; i < COUNT(timers); i++) {
		if (timers[i].kind == UNUSED) {
			timers[i] = timer;
			return &timers[i];
		}
	}
	return NULL;
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *restrict timer, struct itimerval *restrict old)
{
	if (!lockstep() || which != ITIMER_REAL)
		return REAL(setitimer)(which, timer, old);
	struct itimerspec setting;
	struct itimerspec before;
	TIMEVAL_TO_TIMESPEC(&timer->it_interval, &setting.it_interval);
	TIMEVAL_TO_TIMESPEC(&timer->it_value, &setting.it_value);
	set(&timers[0], false, &setting, &before);
	if (old) {
		TIMESPEC_TO_TIMEVAL(&old->it_interval, &before.it_interval);
		TIMESPEC_TO_TIMEVAL(&old->it_value, &before.it_value);
	}
	return 0;
}

EXPORT unsigned alarm(unsigned seconds)
{
	struct itimerval old = {0};
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &old);
	return (unsigned)old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}

EXPORT int timer_create(clockid_t clock, struct sigevent *restrict event, timer_t *restrict id)
{
	if (!lockstep())
		return REAL(timer_create)(clock, event, id);
	struct sigevent how = event ? *event : (struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
	if (how.sigev_notify == SIGEV_THREAD)
		return fail_with(EOPNOTSUPP);
	*id = add((struct timer){SIGNALS, clock, NEVER, 0, how.sigev_notify == SIGEV_NONE ? 0 : how.sigev_signo, how.sigev_value});
	return *id ? 0 : fail_with(EAGAIN);
}

EXPORT int timer_settime(timer_t id, int flags, const struct itimerspec *restrict setting, struct itimerspec *restrict old)
{
	return lockstep() ? set(id, flags & TIMER_ABSTIME, setting, old) : REAL(timer_settime)(id, flags, setting, old);
}

EXPORT int timer_gettime(timer_t id, struct itimerspec *setting)
{
	return lockstep() ? tell_setting(id, setting) : REAL(timer_gettime)(id, setting);
}

EXPORT int timer_delete(timer_t id)
{
	if (!lockstep())
		return REAL(timer_delete)(id);
	((struct timer *)id)->kind = UNUSED;
	find_next_due();
	return 0;
}

static struct timer *timer_of(int fd)
{
	for (size_t i = 0; i < COUNT(timers); i++) {
		if (timers[i].kind == COUNTS && timers[i].number == fd)
			return &timers[i];
	}
	return NULL;
}

void forget_timerfd(int fd)
{
	struct timer *t = timer_of(fd);
	if (t)
		timer_delete(t);
}

EXPORT int timerfd_create(clockid_t clock, int flags)
{
	if (!lockstep())
		return REAL(timerfd_create)(clock, flags);
	int fd = eventfd(0, flags); // the two have the same flags
	if (fd < 0 || add((struct timer){COUNTS, clock, NEVER, .number = fd}))
		return fd;
	close(fd);
	return fail_with(EMFILE);
}

EXPORT int timerfd_settime(int fd, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
	struct timer *t = lockstep() ? timer_of(fd) : NULL;
	if (!t)
		return REAL(timerfd_settime)(fd, flags, setting, old);
	eventfd_t unread;
	if (REAL(poll)(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0)
		eventfd_read(fd, &unread);
	return set(t, flags & TFD_TIMER_ABSTIME, setting, old);
}

EXPORT int timerfd_gettime(int fd, struct itimerspec *setting)
{
	const struct timer *t = lockstep() ? timer_of(fd) : NULL;
	return t ? tell_setting(t, setting) : REAL(timerfd_gettime)(fd, setting);
}
