// The codes of static rates.
#include "objects.h"

// From IBV_RATE_2_5_GBPS on: the signalling rate, and which multiple of the lowest that counts as, or -1.
static const struct {
	int mbps, multiple;
} rates[] = {
	{2500, 1},    {10000, 4},   {30000, 12},  {5000, 2},    {20000, 8},  {40000, 16},   {60000, 24},
	{80000, 32},  {120000, 48}, {14062, -1},  {56250, -1},  {112500, -1}, {168750, -1}, {25781, -1},
	{103125, -1}, {206250, -1}, {309375, -1}, {28125, 11},  {53125, 20}, {425000, 160}, {637500, 240},
};

EXPORT int ibv_rate_to_mbps(enum ibv_rate rate)
{
	size_t index = rate - IBV_RATE_2_5_GBPS;
	return index < COUNT(rates) ? rates[index].mbps : -1;
}

EXPORT int ibv_rate_to_mult(enum ibv_rate rate)
{
	size_t index = rate - IBV_RATE_2_5_GBPS;
	return index < COUNT(rates) ? rates[index].multiple : -1;
}

static enum ibv_rate rate_with(int (*figure_of)(enum ibv_rate), int wanted)
{
	for (size_t i = 0; i < COUNT(rates) && wanted > 0; i++) {
		if (figure_of(IBV_RATE_2_5_GBPS + i) == wanted)
			return IBV_RATE_2_5_GBPS + i;
	}
	return IBV_RATE_MAX;
}

EXPORT enum ibv_rate mbps_to_ibv_rate(int mbps)
{
	return rate_with(ibv_rate_to_mbps, mbps);
}

EXPORT enum ibv_rate mult_to_ibv_rate(int multiple)
{
	return rate_with(ibv_rate_to_mult, multiple);
}
