// The C library builds C11's threads on POSIX's from within, where the stand-in would not see them.
#include "lockstep.h"

#include <sched.h>
#include <stdlib.h>
#include <threads.h>

static int result_of(int error)
{
	if (error == ETIMEDOUT)
		return thrd_timedout;
	return error ? thrd_error : thrd_success;
}

struct start {
	thrd_start_t routine;
	void *argument;
};

static void *run(void *given)
{
	struct start start = *(struct start *)given;
	free(given);
	return (void *)(intptr_t)start.routine(start.argument);
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	struct start *start = malloc(sizeof *start);
	if (!start)
		return thrd_nomem;
	*start = (struct start){routine, argument};
	int error = pthread_create(thread, NULL, run, start);
	if (error)
		free(start);
	return result_of(error);
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
	void *returned = NULL;
	int error = pthread_join(thread, &returned);
	if (result)
		*result = (int)(intptr_t)returned;
	return result_of(error);
}

EXPORT int thrd_sleep(const struct timespec *time, struct timespec *left)
{
	return nanosleep(time, left);
}

EXPORT void thrd_yield(void)
{
	sched_yield();
}

EXPORT int mtx_lock(mtx_t *mutex)
{
	return result_of(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
	return result_of(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return result_of(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

EXPORT int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex, const struct timespec *restrict time)
{
	return result_of(pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, time));
}

EXPORT int cnd_signal(cnd_t *condition)
{
	return result_of(pthread_cond_signal((pthread_cond_t *)condition));
}

EXPORT int cnd_broadcast(cnd_t *condition)
{
	return result_of(pthread_cond_broadcast((pthread_cond_t *)condition));
}
