// A client sends batches of messages, and the server asks for each next batch. The server must have a
// receive posted for every message that it asks for, as rnr_retry is finite.
//
//	cc -o batches batches.c link.c -libverbs
//	./batches            on the server
//	./batches SERVER     on the client
//
// With -DTOO_FEW_RECEIVES it posts only a quarter of them, and counts on reposting in time.
#include <stdio.h>

#include "link.h"

enum { BATCHES = 3, BATCH = 16, RNR_RETRY = 3 };

#ifdef TOO_FEW_RECEIVES
enum { RECEIVES = BATCH / 4 };
#else
enum { RECEIVES = BATCH };
#endif

static void serve(struct link *link)
{
	for (unsigned slot = 0; slot < RECEIVES; slot++) {
		link_post_recv(link, slot);
	}
	link_barrier(link);
	for (uint32_t batch = 0; batch < BATCHES; batch++) {
		message_fill(&link->buffers.out[0], batch);
		link_post_send(link, 0);
		for (uint32_t i = 0; i < BATCH; i++) {
			const unsigned slot = link_await(link->recv_cq);
			message_check(&link->buffers.in[slot], batch * BATCH + i);
			link_post_recv(link, slot);
		}
		link_await(link->send_cq);
	}
	printf("received %d messages\n", BATCHES * BATCH);
}

static void send_batches(struct link *link)
{
	link_post_recv(link, 0);
	link_barrier(link);
	for (uint32_t batch = 0; batch < BATCHES; batch++) {
		link_await(link->recv_cq);
		message_check(&link->buffers.in[0], batch);
		link_post_recv(link, 0);
		for (unsigned slot = 0; slot < BATCH; slot++) {
			message_fill(&link->buffers.out[slot], batch * BATCH + slot);
			link_post_send(link, slot);
		}
		for (unsigned slot = 0; slot < BATCH; slot++) {
			link_await(link->send_cq);
		}
	}
	printf("sent %d messages\n", BATCHES * BATCH);
}

int main(int argc, char **argv)
{
	const char *server = argc > 1 ? argv[1] : NULL;
	struct link *link = link_open(server, RNR_RETRY);
	if (server) {
		send_batches(link);
	} else {
		serve(link);
	}
	link_close(link);
	return 0;
}
