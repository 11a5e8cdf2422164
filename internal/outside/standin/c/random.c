// Random bytes that follow from the run's seed.
#include "lockstep.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

// SplitMix64.
static word next_random(void)
{
	identity.seed += 0x9e3779b97f4a7c15;
	word x = identity.seed;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

void fill_randomly(void *buffer, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += sizeof(word)) {
		word random = next_random();
		memcpy((char *)buffer + done, &random, bytes - done < sizeof random ? bytes - done : sizeof random);
	}
}

EXPORT ssize_t getrandom(void *buffer, size_t bytes, unsigned flags)
{
	if (!lockstep())
		return REAL(getrandom)(buffer, bytes, flags);
	fill_randomly(buffer, bytes);
	return (ssize_t)bytes;
}

EXPORT int getentropy(void *buffer, size_t bytes)
{
	return getrandom(buffer, bytes, 0) < 0 ? -1 : 0;
}

EXPORT void arc4random_buf(void *buffer, size_t bytes)
{
	(void)!getrandom(buffer, bytes, 0);
}

EXPORT uint32_t arc4random(void)
{
	uint32_t random = 0;
	arc4random_buf(&random, sizeof random);
	return random;
}

EXPORT uint32_t arc4random_uniform(uint32_t end)
{
	word random = 0; // of 64 bits, so that the remainder has no bias to speak of
	arc4random_buf(&random, sizeof random);
	return end ? random % end : 0;
}

// This is std::random_device::_M_getval. The one of libstdc++ asks the processor, by rdseed or rdrand.
EXPORT unsigned draw_from_random_device(void *device) __asm__("_ZNSt13random_device9_M_getvalEv");

unsigned draw_from_random_device(void *device)
{
	(void)device;
	return arc4random();
}
