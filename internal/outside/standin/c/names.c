// The names and addresses of the private network. ibsim resolves the names, so no query leaves the machine.
#include "network.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

bool resolve(const char *name, struct in_addr *address)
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

EXPORT int __gethostname_chk(char *name, size_t bytes, size_t room)
{
	return bytes > room ? fail_with(EFAULT) : gethostname(name, bytes);
}

EXPORT int uname(struct utsname *system)
{
	int result = REAL(uname)(system);
	if (result == 0 && lockstep())
		(void)snprintf(system->nodename, sizeof system->nodename, "%.*s", (int)sizeof system->nodename - 1, identity.name);
	return result;
}

// The C library would ask a resolver for the machine's address, and swap the halves of that.
EXPORT long gethostid(void)
{
	if (!lockstep())
		return REAL(gethostid)();
	in_addr_t address = htonl(identity.address);
	return (int32_t)(address << 16 | address >> 16);
}
