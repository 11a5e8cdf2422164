// The names and addresses of the private network. ibsim resolves the names, so no query leaves the machine.
#include "network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool resolve(const char *name, struct in_addr *address)
{
	word found = INADDR_LOOPBACK;
	if (inet_aton(name, address))
		return true;
	if (strcasecmp(name, "localhost") != 0 && QUERY(CALL_RESOLVE, &found, (word)name, strlen(name)) != 0)
		return false;
	address->s_addr = htonl((in_addr_t)found);
	return true;
}

EXPORT int getaddrinfo(const char *restrict node, const char *restrict service, const struct addrinfo *restrict hints,
		       struct addrinfo **restrict found)
{
	if (!lockstep())
		return REAL(getaddrinfo)(node, service, hints, found);
	struct addrinfo own = hints ? *hints : (struct addrinfo){0};
	if (own.ai_family != AF_UNSPEC && own.ai_family != AF_INET)
		return EAI_FAMILY;
	struct in_addr address = {0};
	if (node && !(own.ai_flags & AI_NUMERICHOST ? inet_aton(node, &address) : resolve(node, &address)))
		return EAI_NONAME;
	char number[INET_ADDRSTRLEN];
	inet_ntop(AF_INET, &address, number, sizeof number);
	own.ai_family = AF_INET;
	own.ai_flags = (own.ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST;
	return REAL(getaddrinfo)(node ? number : NULL, service, &own, found);
}

EXPORT struct hostent *gethostbyname(const char *name)
{
	struct in_addr address;
	if (!lockstep())
		return REAL(gethostbyname)(name);
	if (resolve(name, &address))
		return REAL(gethostbyname)(inet_ntoa(address));
	h_errno = HOST_NOT_FOUND;
	return NULL;
}

EXPORT int getnameinfo(const struct sockaddr *restrict address, socklen_t length, char *restrict host, socklen_t host_room,
		       char *restrict service, socklen_t service_room, int flags)
{
	return REAL(getnameinfo)(address, length, host, host_room, service, service_room, lockstep() ? flags | NI_NUMERICHOST : flags);
}

EXPORT int gethostname(char *name, size_t room)
{
	if (!lockstep())
		return REAL(gethostname)(name, room);
	return (size_t)snprintf(name, room, "%s", identity.name) < room ? 0 : fail_with(ENAMETOOLONG);
}

struct interface {
	struct ifaddrs entry;
	struct sockaddr_in address, mask;
};

static void describe(struct interface *one, char *name, in_addr_t address, unsigned flags)
{
	one->address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(address)};
	one->mask = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(IN_CLASSA_NET)};
	one->entry.ifa_name = name;
	one->entry.ifa_flags = IFF_UP | IFF_RUNNING | flags;
	one->entry.ifa_addr = (struct sockaddr *)&one->address;
	one->entry.ifa_netmask = (struct sockaddr *)&one->mask;
}

// The list is one block, as the C library's freeifaddrs expects.
EXPORT int getifaddrs(struct ifaddrs **list)
{
	if (!lockstep())
		return REAL(getifaddrs)(list);
	struct interface *both = calloc(2, sizeof *both);
	if (!both)
		return -1;
	describe(&both[0], "lo", INADDR_LOOPBACK, IFF_LOOPBACK);
	describe(&both[1], "ib0", identity.address, 0);
	both[0].entry.ifa_next = &both[1].entry;
	*list = &both[0].entry;
	return 0;
}
