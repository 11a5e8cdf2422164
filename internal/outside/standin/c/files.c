// Files whose real contents would differ from run to run, or belie the virtual clock.
#include "lockstep.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void write_random_bytes(int fd)
{
	enum { BLOCKS = 256 }; // a MiB, after which the file ends
	char block[4096];
	for (int i = 0; i < BLOCKS; i++) {
		fill_randomly(block, sizeof block);
		(void)!REAL(write)(fd, block, sizeof block);
	}
}

// Programs take the rate of the cycle counter from here.
static void write_cpu_info(int fd)
{
	static const char rate[] = "cpu MHz";
	FILE *real = REAL(fopen)("/proc/cpuinfo", "re");
	if (!real)
		return;
	char *line = NULL;
	for (size_t room = 0; getline(&line, &room, real) > 0;) {
		if (strncmp(line, rate, strlen(rate)) == 0)
			dprintf(fd, "%s\t\t: %d.000\n", rate, (int)(MICROSECOND / PICOS_PER_CYCLE));
		else
			dprintf(fd, "%s", line);
	}
	free(line);
	(void)fclose(real);
}

// open_substitute returns -1 for a path that has none.
static int open_substitute(const char *path)
{
	void (*fill)(int fd) = NULL;
	if (strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0)
		fill = write_random_bytes;
	if (strcmp(path, "/proc/cpuinfo") == 0)
		fill = write_cpu_info;
	int fd = fill && lockstep() ? memfd_create("ibsim", 0) : -1;
	if (fd >= 0) {
		fill(fd);
		lseek(fd, 0, SEEK_SET);
	}
	return fd;
}

#define DEFINE_OPEN(name)                                                                                              \
	EXPORT int name(const char *path, int flags, ...)                                                              \
	{                                                                                                              \
		va_list rest;                                                                                          \
		va_start(rest, flags);                                                                                 \
		mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;                                     \
		va_end(rest);                                                                                          \
		int fd = open_substitute(path);                                                                        \
		return fd >= 0 ? fd : REAL(name)(path, flags, mode);                                                   \
	}

#define DEFINE_OPENAT(name)                                                                                            \
	EXPORT int name(int folder, const char *path, int flags, ...)                                                  \
	{                                                                                                              \
		va_list rest;                                                                                          \
		va_start(rest, flags);                                                                                 \
		mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;                                     \
		va_end(rest);                                                                                          \
		int fd = open_substitute(path);                                                                        \
		return fd >= 0 ? fd : REAL(name)(folder, path, flags, mode);                                           \
	}

#define DEFINE_FOPEN(name)                                                                                             \
	EXPORT FILE *name(const char *restrict path, const char *restrict mode)                                        \
	{                                                                                                              \
		int fd = open_substitute(path);                                                                        \
		return fd >= 0 ? fdopen(fd, mode) : REAL(name)(path, mode);                                            \
	}

DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_OPENAT(openat)
DEFINE_OPENAT(openat64)
DEFINE_FOPEN(fopen)
DEFINE_FOPEN(fopen64)

// With _FORTIFY_SOURCE, a program calls these where its flags are not constant.

EXPORT int __open_2(const char *path, int flags)
{
	return open(path, flags, 0);
}

EXPORT int __open64_2(const char *path, int flags)
{
	return open64(path, flags, 0);
}

EXPORT int __openat_2(int folder, const char *path, int flags)
{
	return openat(folder, path, flags, 0);
}

EXPORT int __openat64_2(int folder, const char *path, int flags)
{
	return openat64(folder, path, flags, 0);
}
