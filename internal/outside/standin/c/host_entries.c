// gethostbyname and its kin. Each would ask a real resolver, and none goes through another that the stand-in could take.
#include "network.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

// What a hostent points to.
struct details {
	struct in_addr address;
	char *addresses[2];
	char *aliases[1];
	char name[sizeof identity.name];
};

// Where a caller wants its answer.
struct answer {
	struct hostent *entry;
	char *buffer;
	size_t room;
	struct hostent **found;
	int *error;
};

static int refuse(struct answer to, int why, int result)
{
	*to.found = NULL;
	*to.error = why;
	return result;
}

static int give(struct answer to, const char *name, struct in_addr address)
{
	size_t padding = -(uintptr_t)to.buffer % _Alignof(struct details);
	if (to.room < padding + sizeof(struct details)) {
		errno = ERANGE;
		return refuse(to, NETDB_INTERNAL, ERANGE);
	}
	struct details *details = (struct details *)(to.buffer + padding);
	*details = (struct details){.address = address, .addresses = {(char *)&details->address}};
	(void)snprintf(details->name, sizeof details->name, "%s", name);
	*to.entry = (struct hostent){details->name, details->aliases, AF_INET, sizeof address, details->addresses};
	*to.found = to.entry;
	return 0;
}

static int find_by_name(struct answer to, const char *name, int family)
{
	struct in_addr address;
	return family == AF_INET && resolve(name, &address) ? give(to, name, address) : refuse(to, HOST_NOT_FOUND, 0);
}

// As on a cluster with no reverse zone, a host knows only its own names.
static int find_by_address(struct answer to, const void *bytes, socklen_t length, int family)
{
	struct in_addr address;
	if (family != AF_INET || length != sizeof address)
		return refuse(to, HOST_NOT_FOUND, 0);
	memcpy(&address, bytes, sizeof address);
	if (is_loopback(ntohl(address.s_addr)))
		return give(to, "localhost", address);
	return ntohl(address.s_addr) == identity.address ? give(to, identity.name, address) : refuse(to, HOST_NOT_FOUND, 0);
}

EXPORT int gethostbyname2_r(const char *restrict name, int family, struct hostent *restrict entry, char *restrict buffer, size_t room,
			    struct hostent **restrict found, int *restrict error)
{
	if (!lockstep())
		return REAL(gethostbyname2_r)(name, family, entry, buffer, room, found, error);
	return find_by_name((struct answer){entry, buffer, room, found, error}, name, family);
}

EXPORT int gethostbyname_r(const char *restrict name, struct hostent *restrict entry, char *restrict buffer, size_t room,
			   struct hostent **restrict found, int *restrict error)
{
	return gethostbyname2_r(name, AF_INET, entry, buffer, room, found, error);
}

EXPORT int gethostbyaddr_r(const void *restrict address, socklen_t length, int family, struct hostent *restrict entry,
			   char *restrict buffer, size_t room, struct hostent **restrict found, int *restrict error)
{
	if (!lockstep())
		return REAL(gethostbyaddr_r)(address, length, family, entry, buffer, room, found, error);
	return find_by_address((struct answer){entry, buffer, room, found, error}, address, length, family);
}

// The calls that are not reentrant share one answer.
static struct answer shared_answer(struct hostent **found)
{
	static struct hostent entry;
	static struct details details;
	return (struct answer){&entry, (char *)&details, sizeof details, found, &h_errno};
}

EXPORT struct hostent *gethostbyname2(const char *name, int family)
{
	if (!lockstep())
		return REAL(gethostbyname2)(name, family);
	struct hostent *found = NULL;
	find_by_name(shared_answer(&found), name, family);
	return found;
}

EXPORT struct hostent *gethostbyname(const char *name)
{
	return gethostbyname2(name, AF_INET);
}

EXPORT struct hostent *gethostbyaddr(const void *address, socklen_t length, int family)
{
	if (!lockstep())
		return REAL(gethostbyaddr)(address, length, family);
	struct hostent *found = NULL;
	find_by_address(shared_answer(&found), address, length, family);
	return found;
}
