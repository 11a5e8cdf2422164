// Clocks and sleeps, in virtual time.
#include "lockstep.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define TIMER_SLACK (50 * MICROSECOND) // Linux lets a sleep last this much longer

static bool tells_time_of_day(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

// The other clocks count from a boot that is as long ago as on a real host, since programs take a reading of 0 for none.
static time_t origin(clockid_t clock)
{
	enum { UPTIME = 1000 };
	if (tells_time_of_day(clock))
		return (time_t)identity.epoch;
	return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ? 0 : UPTIME;
}

picos duration_of(const struct timespec *time)
{
	if (time->tv_sec < 0)
		return 0;
	return time->tv_sec >= NEVER / SECOND ? NEVER : time->tv_sec * SECOND + time->tv_nsec * NANOSECOND;
}

picos deadline_at(clockid_t clock, const struct timespec *time)
{
	return duration_of(&(struct timespec){time->tv_sec - origin(clock), time->tv_nsec});
}

struct timespec timespec_of(picos time)
{
	return (struct timespec){time / SECOND, time % SECOND / NANOSECOND};
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
	struct strand *self = lockstep();
	if (!self)
		return (int)REAL(syscall)(SYS_clock_gettime, clock, time);
	*time = timespec_of(read_clock(self, SYSTEM_CLOCK));
	time->tv_sec += origin(clock);
	return 0;
}

EXPORT int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_REALTIME, &now);
	*time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
	if (zone)
		*(struct timezone *)zone = (struct timezone){0};
	return 0;
}

EXPORT time_t time(time_t *copy)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_REALTIME, &now);
	if (copy)
		*copy = now.tv_sec;
	return now.tv_sec;
}

EXPORT int timespec_get(struct timespec *time, int base)
{
	return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

EXPORT clock_t clock(void)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * CLOCKS_PER_SEC + now.tv_nsec / 1000;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(clock_nanosleep)(clock, flags, time, left);
	if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND / NANOSECOND)
		return EINVAL;
	note_progress(self);
	picos until = flags & TIMER_ABSTIME ? deadline_at(clock, time) : later(self->now, duration_of(time));
	until = later(until > self->now ? until : self->now, TIMER_SLACK);
	while (self->now < until) {
		obey_cancellation(self);
		if (block(self, until, NULL, 0, "the end of its sleep") != NOT_INTERRUPTED && self->now < until) {
			if (left)
				*left = timespec_of(until - self->now);
			return EINTR;
		}
	}
	note_progress(self);
	return 0;
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
	int error = clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
	return error ? fail_with(error) : 0;
}

EXPORT int usleep(useconds_t microseconds)
{
	struct timespec time = timespec_of(microseconds * MICROSECOND);
	return nanosleep(&time, NULL);
}

EXPORT unsigned sleep(unsigned seconds)
{
	struct timespec left = {0};
	nanosleep(&(struct timespec){.tv_sec = seconds}, &left);
	return (unsigned)left.tv_sec;
}

EXPORT int pause(void)
{
	return nanosleep(&(struct timespec){.tv_sec = INT32_MAX}, NULL);
}

EXPORT int sched_yield(void)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(sched_yield)();
	look_in_vain(self);
	return 0;
}
