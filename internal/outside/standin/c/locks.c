// Locks and the like. A thread that would block in the kernel must give up its turn, so it tries, and sleeps until a release.
#include "lockstep.h"

#include <limits.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

// A release hands the turn over. Or else a thread that polls with the lock held would always have it again first.
static int release(const void *lock, int result)
{
	if (wake_sleepers(lock, INT_MAX) > 0)
		spend(current_strand(), NANOSECOND);
	return result;
}

#define DEFINE_LOCK(take, try_to_take, type)                                                                           \
	EXPORT int take(type *lock)                                                                                    \
	{                                                                                                              \
		struct strand *self = current_strand();                                                                \
		if (!self)                                                                                             \
			return REAL(take)(lock);                                                                       \
		int error;                                                                                             \
		while ((error = try_to_take(lock)) == EBUSY)                                                           \
			sleep_on(self, (const void *)lock, NEVER, "a lock");                                           \
		return error;                                                                                          \
	}

#define DEFINE_UNLOCK(unlock, type)                                                                                    \
	EXPORT int unlock(type *lock)                                                                                  \
	{                                                                                                              \
		return release((const void *)lock, REAL(unlock)(lock));                                                \
	}

DEFINE_LOCK(pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_t)
DEFINE_LOCK(pthread_spin_lock, pthread_spin_trylock, pthread_spinlock_t)
DEFINE_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t)
DEFINE_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t)
DEFINE_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)
DEFINE_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)
DEFINE_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *restrict mutex, clockid_t clock, const struct timespec *restrict time)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(pthread_mutex_clocklock)(mutex, clock, time);
	int error;
	while ((error = pthread_mutex_trylock(mutex)) == EBUSY) {
		if (!sleep_on(self, mutex, deadline_at(clock, time), "a lock"))
			return ETIMEDOUT;
	}
	return error;
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *restrict mutex, const struct timespec *restrict time)
{
	return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

static int await_condition(struct strand *self, pthread_cond_t *condition, pthread_mutex_t *mutex, picos until)
{
	obey_cancellation(self);
	// No other thread may run between the unlock and the sleep.
	int error = REAL(pthread_mutex_unlock)(mutex);
	if (error)
		return error;
	wake_sleepers(mutex, INT_MAX);
	bool woken = sleep_on(self, condition, until, "a condition variable");
	pthread_mutex_lock(mutex);
	obey_cancellation(self);
	return woken ? 0 : ETIMEDOUT;
}

EXPORT int pthread_cond_wait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex)
{
	struct strand *self = lockstep();
	return self ? await_condition(self, condition, mutex, NEVER) : REAL(pthread_cond_wait)(condition, mutex);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex, clockid_t clock,
				  const struct timespec *restrict time)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
	return await_condition(self, condition, mutex, deadline_at(clock, time));
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
				  const struct timespec *restrict time)
{
	if (!lockstep())
		return REAL(pthread_cond_timedwait)(condition, mutex, time);
	// No call tells a condition's clock, but the two are decades apart.
	clockid_t clock = (word)time->tv_sec < identity.epoch / 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
	return pthread_cond_clockwait(condition, mutex, clock, time);
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
	wake_sleepers(condition, 1);
	return REAL(pthread_cond_signal)(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
	wake_sleepers(condition, INT_MAX);
	return REAL(pthread_cond_broadcast)(condition);
}

static int await_semaphore(struct strand *self, sem_t *semaphore, picos until)
{
	obey_cancellation(self);
	while (sem_trywait(semaphore) < 0) {
		if (!sleep_on(self, semaphore, until, "a semaphore"))
			return fail_with(ETIMEDOUT);
		obey_cancellation(self);
	}
	return 0;
}

EXPORT int sem_wait(sem_t *semaphore)
{
	struct strand *self = lockstep();
	return self ? await_semaphore(self, semaphore, NEVER) : REAL(sem_wait)(semaphore);
}

EXPORT int sem_clockwait(sem_t *restrict semaphore, clockid_t clock, const struct timespec *restrict time)
{
	struct strand *self = lockstep();
	return self ? await_semaphore(self, semaphore, deadline_at(clock, time)) : REAL(sem_clockwait)(semaphore, clock, time);
}

EXPORT int sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict time)
{
	return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

EXPORT int sem_post(sem_t *semaphore)
{
	wake_sleepers(semaphore, INT_MAX);
	return REAL(sem_post)(semaphore);
}

// These are the C library's own values, since it may have run the routine before the run began.
enum { ONCE_RUNNING = 1, ONCE_DONE = 2 };

// A routine that throws has not run.
static void leave_once(pthread_once_t **once)
{
	**once &= ~ONCE_RUNNING;
	wake_sleepers(*once, INT_MAX);
}

EXPORT int pthread_once(pthread_once_t *once, void (*routine)(void))
{
	struct strand *self = current_strand();
	if (!self)
		return REAL(pthread_once)(once, routine);
	while (*once & ONCE_RUNNING)
		sleep_on(self, once, NEVER, "another thread's pthread_once");
	if (!(*once & ONCE_DONE)) {
		__attribute__((cleanup(leave_once))) pthread_once_t *entered = once;
		*entered = ONCE_RUNNING;
		routine();
		*entered = ONCE_DONE;
	}
	return 0;
}

struct barrier {
	unsigned count, arrived, round;
};

EXPORT int pthread_barrier_init(pthread_barrier_t *restrict barrier, const pthread_barrierattr_t *restrict attributes,
				unsigned count)
{
	if (!lockstep() || count == 0)
		return REAL(pthread_barrier_init)(barrier, attributes, count);
	*(struct barrier *)barrier = (struct barrier){.count = count};
	return 0;
}

EXPORT int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
	return lockstep() ? 0 : REAL(pthread_barrier_destroy)(barrier);
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(pthread_barrier_wait)(barrier);
	struct barrier *state = (struct barrier *)barrier;
	if (++state->arrived < state->count) {
		for (unsigned round = state->round; state->round == round;)
			sleep_on(self, barrier, NEVER, "a barrier");
		return 0;
	}
	state->arrived = 0;
	state->round++;
	wake_sleepers(barrier, INT_MAX);
	return PTHREAD_BARRIER_SERIAL_THREAD;
}

static long use_futex(struct strand *self, const uint32_t *futex, int operation, uint32_t value, const struct timespec *time)
{
	int command = operation & FUTEX_CMD_MASK;
	if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
		return wake_sleepers(futex, value > INT_MAX ? INT_MAX : (int)value);
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return fail_with(ENOSYS);
	if (*futex != value)
		return fail_with(EAGAIN);
	picos until = NEVER;
	if (time && command == FUTEX_WAIT)
		until = later(self->now, duration_of(time));
	else if (time)
		until = deadline_at(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
	return sleep_on(self, futex, until, "a futex") ? 0 : fail_with(ETIMEDOUT);
}

// The libraries of C++ and Rust build their own locks on futexes.
EXPORT long syscall(long number, ...)
{
	long a[6];
	va_list list;
	va_start(list, number);
	for (size_t i = 0; i < COUNT(a); i++)
		a[i] = va_arg(list, long);
	va_end(list);
	struct strand *self = current_strand();
	if (self && number == SYS_futex)
		return use_futex(self, (const uint32_t *)a[0], (int)a[1], (uint32_t)a[2], (const struct timespec *)a[3]);
	if (self && number == SYS_getrandom) {
		fill_randomly((void *)a[0], a[1]);
		return a[1];
	}
	return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
