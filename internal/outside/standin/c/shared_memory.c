// POSIX shared memory. A file in /dev/shm would outlive a program that is killed, and be seen by other hosts and runs.
// So an object is a memfd, which ibsim keeps by its host and its name.
#include "lockstep.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum use { OPEN, OPEN_OR_CREATE, CREATE, UNLINK };

// Where ibsim has an object open.
struct place {
	word pid, fd;
};

// use_object returns an errno or 0. A use that may create the object brings an empty one.
static int use_object(const char *name, enum use use, struct place *place)
{
	name += strspn(name, "/");
	if (!*name || strchr(name, '/'))
		return EINVAL;
	if (strlen(name) > NAME_MAX)
		return ENAMETOOLONG;
	struct request request = {CALL_SHARED_MEMORY, WORDS((word)name, strlen(name), use), INTO(place)};
	if (use == OPEN || use == UNLINK)
		return act(&request);
	int empty = memfd_create("ibsim-shm", MFD_CLOEXEC);
	if (empty < 0)
		return errno;
	request.fds = &empty;
	request.fd_count = 1;
	int error = act(&request);
	REAL(close)(empty);
	return error;
}

static enum use use_of(int flags)
{
	if (!(flags & O_CREAT))
		return OPEN;
	return flags & O_EXCL ? CREATE : OPEN_OR_CREATE;
}

EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
	if (!lockstep())
		return REAL(shm_open)(name, flags, mode);
	struct place place = {0};
	int error = use_object(name, use_of(flags), &place);
	if (error)
		return fail_with(error);
	char path[64];
	(void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRIu64, place.pid, place.fd);
	return REAL(open)(path, (flags & (O_ACCMODE | O_TRUNC)) | O_CLOEXEC);
}

EXPORT int shm_unlink(const char *name)
{
	if (!lockstep())
		return REAL(shm_unlink)(name);
	int error = use_object(name, UNLINK, &(struct place){0});
	return error ? fail_with(error) : 0;
}

// libfabric looks for a peer's object in /dev/shm before it maps that. An older glibc has no symbol stat to take.
#if __GLIBC_PREREQ(2, 33)
EXPORT int stat(const char *restrict path, struct stat *restrict status)
{
	static const char folder[] = "/dev/shm/";
	bool may_be_object = strncmp(path, folder, strlen(folder)) == 0 && lockstep();
	int fd = may_be_object ? shm_open(path + strlen(folder), O_RDONLY, 0) : -1;
	if (fd < 0)
		return REAL(stat)(path, status);
	int result = fstat(fd, status);
	REAL(close)(fd);
	return result;
}
#endif
