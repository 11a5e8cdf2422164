// The trap on the cycle counter outlives an exec, and the loader reads that counter before the stand-in can handle it.
#include "lockstep.h"

#include <stdarg.h>
#include <unistd.h>

static void prepare(void)
{
	struct strand *self = lockstep();
	if (!self)
		return;
	spend(self, 0);
	trap_cycle_counter(false);
	if (self->channel != CHANNEL_FD) // only the calling thread goes on
		dup2(self->channel, CHANNEL_FD);
}

static int recover(int result)
{
	int error = errno;
	trap_cycle_counter(lockstep() != NULL);
	errno = error;
	return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	prepare();
	return recover(REAL(execve)(path, arguments, environment));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	prepare();
	return recover(REAL(execvpe)(name, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	prepare();
	return recover(REAL(fexecve)(fd, arguments, environment));
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
	return execvpe(name, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest, bool has_environment)
{
	enum { MOST_ARGUMENTS = 256 };
	char *arguments[MOST_ARGUMENTS] = {(char *)first};
	for (size_t i = 1; arguments[i - 1]; i++) {
		if (i == MOST_ARGUMENTS)
			return fail_with(E2BIG);
		arguments[i] = va_arg(rest, char *);
	}
	return exec(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                                                                  \
	EXPORT int name(const char *path, const char *first, ...)                                                      \
	{                                                                                                              \
		va_list rest;                                                                                          \
		va_start(rest, first);                                                                                 \
		int result = exec_list(exec, path, first, rest, has_environment);                                      \
		va_end(rest);                                                                                          \
		return result;                                                                                         \
	}

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
