// One RC connection between two programs, which meet over TCP as ibv_rc_pingpong does.
// A call that fails prints why, and exits with 1.
#ifndef LINK_H
#define LINK_H

#include <infiniband/verbs.h>
#include <stdint.h>

enum { LINK_SLOTS = 32, LINK_MESSAGE_WORDS = 256 };

struct message {
	uint32_t words[LINK_MESSAGE_WORDS];
};

struct link {
	int socket;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_qp *qp;
	struct {
		struct message out[LINK_SLOTS];
		struct message in[LINK_SLOTS];
	} buffers;
};

// link_open connects to a server, or is the server if that is NULL. An rnr_retry of 7 means for ever.
struct link *link_open(const char *server, uint8_t rnr_retry);

// link_barrier returns when the peer has called it too.
void link_barrier(struct link *link);

// link_close waits for the peer, which may still need an ACK from this side.
void link_close(struct link *link);

// link_post_send sends buffers.out[slot].
void link_post_send(struct link *link, unsigned slot);

// link_post_recv offers buffers.in[slot].
void link_post_recv(struct link *link, unsigned slot);

// link_await polls for the next completion, and returns its slot.
unsigned link_await(struct ibv_cq *cq);

// message_fill writes a message's number into each of its words.
void message_fill(struct message *message, uint32_t number);

// message_check fails unless message_fill wrote the message with that number.
void message_check(const struct message *message, uint32_t number);

#endif
