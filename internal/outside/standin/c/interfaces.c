// A host's network interfaces: lo, and ib0 on the private network.
#include "network.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { LO = 1, IB0, INTERFACES = IB0 }; // their indexes

static char *name_of(unsigned index)
{
	return index == LO ? "lo" : "ib0";
}

static unsigned flags_of(unsigned index)
{
	return IFF_UP | IFF_RUNNING | (index == LO ? IFF_LOOPBACK : 0);
}

static struct sockaddr internet(in_addr_t host)
{
	union {
		struct sockaddr_in internet;
		struct sockaddr any;
	} address = {{.sin_family = AF_INET, .sin_addr.s_addr = htonl(host)}};
	return address.any;
}

static struct sockaddr address_of(unsigned index)
{
	return internet(index == LO ? INADDR_LOOPBACK : identity.address);
}

// index_of returns 0 for a name that no interface has.
static unsigned index_of(const char *name)
{
	for (unsigned index = LO; index <= INTERFACES; index++) {
		if (strncmp(name, name_of(index), IF_NAMESIZE) == 0)
			return index;
	}
	errno = ENODEV;
	return 0;
}

EXPORT unsigned if_nametoindex(const char *name)
{
	return lockstep() ? index_of(name) : REAL(if_nametoindex)(name);
}

EXPORT char *if_indextoname(unsigned index, char name[IF_NAMESIZE])
{
	if (!lockstep())
		return REAL(if_indextoname)(index, name);
	if (index < LO || index > INTERFACES) {
		errno = ENXIO;
		return NULL;
	}
	(void)snprintf(name, IF_NAMESIZE, "%s", name_of(index));
	return name;
}

// The list is one block, as the C library's freeifaddrs expects.
EXPORT int getifaddrs(struct ifaddrs **list)
{
	if (!lockstep())
		return REAL(getifaddrs)(list);
	struct {
		struct ifaddrs entry;
		struct sockaddr address, mask;
	} *all = calloc(INTERFACES, sizeof *all);
	if (!all)
		return -1;
	for (unsigned index = LO; index <= INTERFACES; index++) {
		__auto_type one = &all[index - LO];
		one->address = address_of(index);
		one->mask = internet(IN_CLASSA_NET);
		one->entry = (struct ifaddrs){
			.ifa_next = index < INTERFACES ? &one[1].entry : NULL,
			.ifa_name = name_of(index),
			.ifa_flags = flags_of(index),
			.ifa_addr = &one->address,
			.ifa_netmask = &one->mask,
		};
	}
	*list = &all->entry;
	return 0;
}

static int describe_interface(unsigned long question, struct ifreq *request)
{
	unsigned index = index_of(request->ifr_name);
	if (!index)
		return -1;
	if (question == SIOCGIFADDR)
		request->ifr_addr = address_of(index);
	else if (question == SIOCGIFNETMASK)
		request->ifr_netmask = internet(IN_CLASSA_NET);
	else if (question == SIOCGIFFLAGS)
		request->ifr_flags = (short)flags_of(index);
	else
		request->ifr_ifindex = (int)index;
	return 0;
}

// A caller with no buffer asks for the room that it needs.
static int list_interfaces(struct ifconf *list)
{
	int count = list->ifc_req ? 0 : INTERFACES;
	for (; count < INTERFACES && count < list->ifc_len / (int)sizeof(struct ifreq); count++) {
		struct ifreq *one = &list->ifc_req[count];
		if_indextoname(LO + count, one->ifr_name);
		one->ifr_addr = address_of(LO + count);
	}
	list->ifc_len = count * (int)sizeof(struct ifreq);
	return 0;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	va_list rest;
	va_start(rest, request);
	void *argument = va_arg(rest, void *);
	va_end(rest);
	bool describes = request == SIOCGIFADDR || request == SIOCGIFNETMASK || request == SIOCGIFFLAGS || request == SIOCGIFINDEX;
	if (!(describes || request == SIOCGIFCONF) || !argument || !lockstep())
		return REAL(ioctl)(fd, request, argument);
	return describes ? describe_interface(request, argument) : list_interfaces(argument);
}
