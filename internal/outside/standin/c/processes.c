// Child processes join the lockstep, so a program may be a shell script.
#include "lockstep.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// The channel of the child that is being forked. The child's end is -1 if it stays outside the run.
static __thread int childs_end, ibsims_end;

static void before_fork(void)
{
	if (!lockstep() || !open_channel(&childs_end, &ibsims_end))
		childs_end = -1;
}

static void after_fork_in_parent(void)
{
	if (childs_end < 0)
		return;
	REAL(close)(childs_end);
	announce(CALL_ADD_PROCESS, ibsims_end, 0);
}

static void after_fork_in_child(void)
{
	if (childs_end < 0)
		_exit(1); // with no channel of its own, it would speak on its parent's
	for (const struct strand *s = strands; s; s = s->next)
		REAL(close)(s->channel);
	dup2(childs_end, CHANNEL_FD);
	REAL(close)(childs_end);
	REAL(close)(ibsims_end);
	stop_timers();
	begin_strand(current_strand(), CHANNEL_FD, true);
}

// These handlers come before the program's, so those run in lockstep too.
void follow_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// ibsim's lifeline kills a process group. A process may leave that, so it asks for a signal of its own too.
void hold_lifeline(void)
{
	char path[32];
	(void)snprintf(path, sizeof path, "/proc/self/fd/%d", LIFELINE_FD);
	int fd = REAL(open)(path, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return;
	fcntl(fd, F_SETOWN, REAL(getpid)());
	fcntl(fd, F_SETSIG, SIGKILL);
	fcntl(fd, F_SETFL, O_ASYNC);
	dup2(fd, OWN_LIFELINE_FD);
	REAL(close)(fd);
}

// A child of the real vfork would hold its parent up while it waits for its own first turn.
EXPORT pid_t vfork(void)
{
	return fork();
}

// The C library starts these children without fork. They find the channel that is in place meanwhile.
static int spawn(__typeof__(posix_spawn) *real, pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
	if (!lockstep())
		return real(pid, path, actions, attributes, arguments, environment);
	int channel;
	int other_end;
	if (!open_channel(&channel, &other_end))
		return EAGAIN;
	char *room[room_for_preload(environment) / sizeof(char *) + 1];
	pid_t child = 0;
	int own = fcntl(CHANNEL_FD, F_DUPFD_CLOEXEC, CHANNEL_FD + 1);
	dup2(channel, CHANNEL_FD);
	trap_cycle_counter(false);
	int error = real(&child, path, actions, attributes, arguments, with_preload(environment, room));
	trap_cycle_counter(true);
	dup2(own, CHANNEL_FD);
	REAL(close)(own);
	REAL(close)(channel);
	announce(CALL_ADD_PROCESS, other_end, error ? 0 : child);
	if (pid && !error)
		*pid = child;
	return error;
}

#define DEFINE_SPAWN(name)                                                                                             \
	EXPORT int name(pid_t *restrict pid, const char *restrict path, const posix_spawn_file_actions_t *restrict actions, \
			const posix_spawnattr_t *restrict attributes, char *const arguments[restrict],                 \
			char *const environment[restrict])                                                             \
	{                                                                                                              \
		return spawn(REAL(name), pid, path, actions, attributes, arguments, environment);                      \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

static int spawn_shell(pid_t *child, const char *command, const posix_spawn_file_actions_t *actions)
{
	return posix_spawn(child, "/bin/sh", actions, NULL, (char *[]){"sh", "-c", (char *)command, NULL}, environ);
}

static int await_status(pid_t child)
{
	int status = 0;
	return waitpid(child, &status, 0) < 0 ? -1 : status;
}

EXPORT int system(const char *command)
{
	if (!command || !lockstep())
		return REAL(system)(command);
	pid_t child = 0;
	int error = spawn_shell(&child, command, NULL);
	return error ? fail_with(error) : await_status(child);
}

static pid_t piped_children[FD_SETSIZE]; // by the descriptor of popen's stream

EXPORT FILE *popen(const char *command, const char *mode)
{
	if (!lockstep())
		return REAL(popen)(command, mode);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	bool reads = mode[0] == 'r';
	int own = ends[reads ? 0 : 1];
	int childs = ends[reads ? 1 : 0];
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, childs, reads ? STDOUT_FILENO : STDIN_FILENO);
	int error = own < FD_SETSIZE ? spawn_shell(&piped_children[own], command, &actions) : EMFILE;
	posix_spawn_file_actions_destroy(&actions);
	close(childs);
	if (!error)
		return fdopen(own, reads ? "r" : "w");
	close(own);
	errno = error;
	return NULL;
}

EXPORT int pclose(FILE *stream)
{
	if (!lockstep())
		return REAL(pclose)(stream);
	pid_t child = piped_children[fileno(stream)];
	(void)fclose(stream);
	return await_status(child);
}

// await_child follows a try that has found no child ended. It reports whether to try again.
static bool await_child(struct strand *self, int options)
{
	if (options & WNOHANG) {
		look_in_vain(self);
		return false;
	}
	return block(self, NEVER, NULL, 0, "a child process to end") != INTERRUPTED;
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(wait4)(pid, status, options, usage);
	pid_t found = REAL(wait4)(pid, status, options | WNOHANG, usage);
	for (bool waits = true; found == 0 && waits;) {
		waits = await_child(self, options);
		found = REAL(wait4)(pid, status, options | WNOHANG, usage);
	}
	return found == 0 && !(options & WNOHANG) ? fail_with(EINTR) : found;
}

EXPORT int waitid(idtype_t kind, id_t id, siginfo_t *info, int options)
{
	struct strand *self = lockstep();
	if (!self)
		return REAL(waitid)(kind, id, info, options);
	int result = REAL(waitid)(kind, id, info, options | WNOHANG);
	for (bool waits = true; result == 0 && info->si_pid == 0 && waits;) {
		waits = await_child(self, options);
		result = REAL(waitid)(kind, id, info, options | WNOHANG);
	}
	return result == 0 && info->si_pid == 0 && !(options & WNOHANG) ? fail_with(EINTR) : result;
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
	return wait4(-1, status, options, usage);
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
	return wait4(pid, status, options, NULL);
}

EXPORT pid_t wait(int *status)
{
	return wait4(-1, status, 0, NULL);
}

// Programs seed their random numbers with this, so it follows from the run's seed. No real process has such a number.
EXPORT pid_t getpid(void)
{
	lockstep();
	return identity.pid ? (pid_t)identity.pid : REAL(getpid)();
}

pid_t real_pid(pid_t pid)
{
	word found = 0;
	if (identity.pid && pid == (pid_t)identity.pid)
		return REAL(getpid)();
	return pid > 0 && QUERY(CALL_FIND_PROCESS, &found, pid) == 0 ? (pid_t)found : pid;
}

EXPORT int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *cpus)
{
	return REAL(sched_getaffinity)(real_pid(pid), bytes, cpus);
}

// Which core a program asks for means nothing here, and runs side by side would all ask for the same.
EXPORT int sched_setaffinity(pid_t pid, size_t bytes, const cpu_set_t *cpus)
{
	return lockstep() ? 0 : REAL(sched_setaffinity)(pid, bytes, cpus);
}
