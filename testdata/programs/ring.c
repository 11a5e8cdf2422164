// A client sends a reading every 20 us from a small ring of buffers, and the server checks each one.
// A buffer belongs to the adapter until its send has completed, since a resend reads it again.
//
//	cc -o ring ring.c link.c -libverbs
//	./ring            on the server
//	./ring SERVER     on the client
//
// With -DREUSE_EARLY the client refills a buffer first and reaps its completion afterwards, as 80 us is long enough.
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "link.h"

enum { READINGS = 24, RING = 4, PERIOD_US = 20, RNR_RETRY_FOR_EVER = 7 };

static void serve(struct link *link)
{
	for (unsigned slot = 0; slot < READINGS; slot++) {
		link_post_recv(link, slot);
	}
	link_barrier(link);
	for (uint32_t reading = 0; reading < READINGS; reading++) {
		const unsigned slot = link_await(link->recv_cq);
		message_check(&link->buffers.in[slot], reading);
	}
	printf("received %d readings\n", READINGS);
}

static void refill(struct link *link, uint32_t reading)
{
	struct message *buffer = &link->buffers.out[reading % RING];
	const bool was_sent = reading >= RING;
#ifdef REUSE_EARLY
	message_fill(buffer, reading);
	if (was_sent) {
		link_await(link->send_cq);
	}
#else
	if (was_sent) {
		link_await(link->send_cq);
	}
	message_fill(buffer, reading);
#endif
}

static void send_readings(struct link *link)
{
	link_barrier(link);
	for (uint32_t reading = 0; reading < READINGS; reading++) {
		refill(link, reading);
		link_post_send(link, reading % RING);
		usleep(PERIOD_US);
	}
	for (int slot = 0; slot < RING; slot++) {
		link_await(link->send_cq);
	}
	printf("sent %d readings\n", READINGS);
}

int main(int argc, char **argv)
{
	const char *server = argc > 1 ? argv[1] : NULL;
	struct link *link = link_open(server, RNR_RETRY_FOR_EVER);
	if (server) {
		send_readings(link);
	} else {
		serve(link);
	}
	link_close(link);
	return 0;
}
