// A program stays in the run through an exec, whatever environment it passes on.
// The trap on the cycle counter outlives an exec, and the loader reads that counter before the stand-in can handle it.
#include "lockstep.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

static char preload[8192]; // as this process found it

void remember_preload(void)
{
	const char *found = getenv("LD_PRELOAD");
	(void)snprintf(preload, sizeof preload, "%s", found ? found : "");
}

static size_t count_of(char *const *environment)
{
	size_t count = 0;
	while (environment && environment[count])
		count++;
	return count;
}

static bool is_preload(const char *entry)
{
	return strncmp(entry, PRELOAD, strlen(PRELOAD)) == 0;
}

static const char *preload_in(char *const *environment)
{
	for (size_t i = 0; i < count_of(environment); i++) {
		if (is_preload(environment[i]))
			return environment[i] + strlen(PRELOAD);
	}
	return "";
}

size_t room_for_preload(char *const *environment)
{
	return (count_of(environment) + 2) * sizeof(char *) + sizeof PRELOAD " " + strlen(preload_in(environment)) + strlen(preload);
}

char *const *with_preload(char *const *environment, void *room)
{
	const char *own = preload_in(environment);
	if (strstr(own, preload))
		return environment;
	size_t count = count_of(environment);
	char **entries = room;
	*entries = (char *)(entries + count + 2);
	(void)sprintf(*entries++, PRELOAD "%s %s", own, preload);
	for (size_t i = 0; i < count; i++) {
		if (!is_preload(environment[i]))
			*entries++ = environment[i];
	}
	*entries = NULL;
	return room;
}

static void prepare(void)
{
	struct strand *self = lockstep();
	if (!self)
		return;
	TELL(CALL_EXEC, 0);
	trap_cycle_counter(false);
	if (self->channel != CHANNEL_FD) // only the calling thread goes on
		dup2(self->channel, CHANNEL_FD);
}

static int recover(int result)
{
	int error = errno;
	struct strand *self = lockstep();
	if (self) {
		trap_cycle_counter(true);
		spend(self, 0); // which tells ibsim that it is still in the run
	}
	errno = error;
	return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	char *room[room_for_preload(environment) / sizeof(char *) + 1];
	prepare();
	return recover(REAL(execve)(path, arguments, with_preload(environment, room)));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	char *room[room_for_preload(environment) / sizeof(char *) + 1];
	prepare();
	return recover(REAL(execvpe)(name, arguments, with_preload(environment, room)));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	char *room[room_for_preload(environment) / sizeof(char *) + 1];
	prepare();
	return recover(REAL(fexecve)(fd, arguments, with_preload(environment, room)));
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
