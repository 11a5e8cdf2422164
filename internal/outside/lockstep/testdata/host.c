// What a program finds on its host: shared memory, pipes, randomness and names.
#include "expect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#define OBJECT "/ibsim-test-object"

// What _FORTIFY_SOURCE has a program call.
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __gethostname_chk(char *name, size_t bytes, size_t room);

static void create_object(void)
{
	FAILS(shm_open(OBJECT, O_RDWR, 0), ENOENT);
	FAILS(shm_open("/a/b", O_RDWR | O_CREAT, 0600), EINVAL);
	int fd = shm_open(OBJECT, O_RDWR | O_CREAT | O_EXCL, 0600);
	EXPECT(write(fd, "kept", 5) == 5);
	FAILS(shm_open(OBJECT, O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST);
	FAILS(access("/dev/shm" OBJECT, F_OK), ENOENT);
	struct stat status;
	EXPECT(stat("/dev/shm" OBJECT, &status) == 0 && status.st_size == 5);
}

static void take_object(void)
{
	int fd = shm_open(OBJECT, O_RDONLY | O_CREAT, 0600);
	const char *text = mmap(NULL, 5, PROT_READ, MAP_SHARED, fd, 0);
	EXPECT(text != MAP_FAILED);
	FAILS(write(fd, "x", 1), EBADF);
	EXPECT(shm_unlink(OBJECT) == 0);
	FAILS(shm_unlink(OBJECT), ENOENT);
	EXPECT(strcmp(text, "kept") == 0);
}

static void fill_pipes(void)
{
	enum { BYTES = 1500000 }; // more than any pipe holds
	static char bytes[BYTES];
	int ends[2];
	EXPECT(pipe(ends) == 0);
	if (fork() == 0) {
		close(ends[1]);
		ssize_t total = 0;
		for (ssize_t more; (more = read(ends[0], bytes, BYTES)) > 0;)
			total += more;
		_exit(total != 3L * BYTES);
	}
	EXPECT(write(ends[1], bytes, BYTES) == BYTES);
	EXPECT(writev(ends[1], (struct iovec[]){{bytes, BYTES}, {bytes, BYTES}}, 2) == 2L * BYTES);
	close(ends[1]);
	int status = -1;
	EXPECT(wait(&status) > 0 && status == 0);
	memset(bytes, '\n', BYTES);
	EXPECT(write(STDOUT_FILENO, bytes, BYTES) == BYTES);
}

static void print_first_word(int fd)
{
	unsigned first = 0;
	EXPECT(read(fd, &first, sizeof first) == sizeof first);
	printf("%u\n", first);
}

static void draw(void)
{
	print_first_word(__open_2("/dev/urandom", O_RDONLY));
	print_first_word(__open64_2("/dev/urandom", O_RDONLY));
	print_first_word(__openat_2(AT_FDCWD, "/dev/urandom", O_RDONLY));
	print_first_word(openat(AT_FDCWD, "/dev/urandom", O_RDONLY));
	unsigned (*random_device)(void *) = dlsym(RTLD_DEFAULT, "_ZNSt13random_device9_M_getvalEv");
	EXPECT(random_device != NULL);
	printf("%u\n", random_device(NULL));
}

static int says(const struct hostent *entry, const char *name, const char *address)
{
	in_addr_t wanted = inet_addr(address);
	return entry && strcmp(entry->h_name, name) == 0 && memcmp(entry->h_addr, &wanted, sizeof wanted) == 0 && !entry->h_addr_list[1];
}

static void look_up_hosts(void)
{
	struct hostent entry;
	struct hostent *found = NULL;
	char room[256];
	int error = 0;
	in_addr_t own = inet_addr("10.0.0.1");
	EXPECT(says(gethostbyname("H1"), "H1", "10.0.0.2"));
	EXPECT(says(gethostbyname2("H2", AF_INET), "H2", "10.0.0.3"));
	EXPECT(!gethostbyname2("localhost", AF_INET6) && h_errno == HOST_NOT_FOUND);
	EXPECT(says(gethostbyaddr(&own, sizeof own, AF_INET), "H0", "10.0.0.1"));
	EXPECT(gethostbyname_r("H1", &entry, room + 1, sizeof room - 1, &found, &error) == 0 && says(found, "H1", "10.0.0.2"));
	EXPECT(gethostbyname2_r("H2", AF_INET, &entry, room, sizeof room, &found, &error) == 0 && says(found, "H2", "10.0.0.3"));
	EXPECT(gethostbyaddr_r(&own, sizeof own, AF_INET, &entry, room, sizeof room, &found, &error) == 0 && says(found, "H0", "10.0.0.1"));
	EXPECT(gethostbyname_r("H99", &entry, room, sizeof room, &found, &error) == 0 && !found && error == HOST_NOT_FOUND);
	EXPECT(gethostbyname_r("H1", &entry, room, 8, &found, &error) == ERANGE && !found);
}

static void know_itself(void)
{
	struct utsname system;
	EXPECT(uname(&system) == 0 && strcmp(system.nodename, "H0") == 0);
	char name[IF_NAMESIZE];
	EXPECT(__gethostname_chk(name, sizeof name, sizeof name) == 0 && strcmp(name, "H0") == 0);
	EXPECT(if_indextoname(if_nametoindex("ib0"), name) && strcmp(name, "ib0") == 0);
	EXPECT(if_nametoindex("eth0") == 0);

	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq request = {.ifr_name = "ib0"};
	EXPECT(ioctl(fd, SIOCGIFADDR, &request) == 0);
	struct sockaddr_in address;
	memcpy(&address, &request.ifr_addr, sizeof address);
	EXPECT(address.sin_addr.s_addr == inet_addr("10.0.0.1"));
	struct ifreq all[4];
	struct ifconf list = {.ifc_len = sizeof all, .ifc_req = all};
	EXPECT(ioctl(fd, SIOCGIFCONF, &list) == 0 && list.ifc_len == 2 * sizeof *all && strcmp(all[1].ifr_name, "ib0") == 0);
}

int main(int count, char **words)
{
	(void)count;
	const struct act acts[] = {
		{"create-object", create_object},
		{"take-object", take_object},
		{"fill-pipes", fill_pipes},
		{"draw", draw},
		{"look-up-hosts", look_up_hosts},
		{"know-itself", know_itself},
		{0},
	};
	return run_act(acts, words[1]);
}
