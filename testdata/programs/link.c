#include "link.h"

#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { IB_PORT = 1, ACK_TIMEOUT_67_MS = 14, RETRIES = 7, RNR_TIMER_640_US = 12 };

static const char tcp_port[] = "18600";

struct address {
	uint32_t lid;
	uint32_t qpn;
};

static void need(bool worked, const char *call)
{
	if (!worked) {
		perror(call);
		exit(EXIT_FAILURE);
	}
}

// need_zero is need for the verbs that return an errno.
static void need_zero(int status, const char *call)
{
	errno = status;
	need(status == 0, call);
}

static int meet(const char *server)
{
	const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
	struct addrinfo *found = NULL;
	need(getaddrinfo(server, tcp_port, &hints, &found) == 0, "getaddrinfo");
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	need(fd >= 0, "socket");
	if (server) {
		need(connect(fd, found->ai_addr, found->ai_addrlen) == 0, "connect");
	} else {
		const int listener = fd;
		need(bind(listener, found->ai_addr, found->ai_addrlen) == 0, "bind");
		need(listen(listener, 1) == 0, "listen");
		fd = accept(listener, NULL, NULL);
		need(fd >= 0, "accept");
		close(listener);
	}
	freeaddrinfo(found);
	return fd;
}

static void exchange(const struct link *link, const void *ours, void *theirs, size_t size)
{
	const bool sent = send(link->socket, ours, size, MSG_NOSIGNAL) == (ssize_t)size;
	if (!sent || recv(link->socket, theirs, size, MSG_WAITALL) != (ssize_t)size) {
		(void)fputs("the peer has hung up\n", stderr);
		exit(EXIT_FAILURE);
	}
}

static void create_qp(struct link *link)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	need(devices && devices[0], "ibv_get_device_list");
	link->context = ibv_open_device(devices[0]);
	need(link->context, "ibv_open_device");
	ibv_free_device_list(devices);
	link->pd = ibv_alloc_pd(link->context);
	need(link->pd, "ibv_alloc_pd");
	link->mr = ibv_reg_mr(link->pd, &link->buffers, sizeof link->buffers, IBV_ACCESS_LOCAL_WRITE);
	need(link->mr, "ibv_reg_mr");
	link->send_cq = ibv_create_cq(link->context, LINK_SLOTS, NULL, NULL, 0);
	link->recv_cq = ibv_create_cq(link->context, LINK_SLOTS, NULL, NULL, 0);
	need(link->send_cq && link->recv_cq, "ibv_create_cq");
	struct ibv_qp_init_attr wanted = {
		.send_cq = link->send_cq,
		.recv_cq = link->recv_cq,
		.cap = {.max_send_wr = LINK_SLOTS, .max_recv_wr = LINK_SLOTS, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	link->qp = ibv_create_qp(link->pd, &wanted);
	need(link->qp, "ibv_create_qp");
}

static void connect_qp(struct ibv_qp *qp, struct address peer, uint8_t rnr_retry)
{
	struct ibv_qp_attr attr = {
		.port_num = IB_PORT,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer.qpn,
		.ah_attr = {.dlid = (uint16_t)peer.lid, .port_num = IB_PORT},
		.min_rnr_timer = RNR_TIMER_640_US,
		.timeout = ACK_TIMEOUT_67_MS,
		.retry_cnt = RETRIES,
		.rnr_retry = rnr_retry,
	};
	const int to_init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	const int to_rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int to_rts = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
			   IBV_QP_MAX_QP_RD_ATOMIC;
	attr.qp_state = IBV_QPS_INIT;
	need_zero(ibv_modify_qp(qp, &attr, to_init), "ibv_modify_qp to INIT");
	attr.qp_state = IBV_QPS_RTR;
	need_zero(ibv_modify_qp(qp, &attr, to_rtr), "ibv_modify_qp to RTR");
	attr.qp_state = IBV_QPS_RTS;
	need_zero(ibv_modify_qp(qp, &attr, to_rts), "ibv_modify_qp to RTS");
}

struct link *link_open(const char *server, uint8_t rnr_retry)
{
	struct link *link = calloc(1, sizeof *link);
	need(link, "calloc");
	create_qp(link);
	struct ibv_port_attr port;
	need_zero(ibv_query_port(link->context, IB_PORT, &port), "ibv_query_port");
	const struct address ours = {.lid = port.lid, .qpn = link->qp->qp_num};
	struct address theirs;
	link->socket = meet(server);
	exchange(link, &ours, &theirs, sizeof ours);
	connect_qp(link->qp, theirs, rnr_retry);
	return link;
}

void link_barrier(struct link *link)
{
	char token = 0;
	exchange(link, &token, &token, sizeof token);
}

void link_close(struct link *link)
{
	link_barrier(link);
	close(link->socket);
	need_zero(ibv_destroy_qp(link->qp), "ibv_destroy_qp");
	need_zero(ibv_destroy_cq(link->send_cq), "ibv_destroy_cq");
	need_zero(ibv_destroy_cq(link->recv_cq), "ibv_destroy_cq");
	need_zero(ibv_dereg_mr(link->mr), "ibv_dereg_mr");
	need_zero(ibv_dealloc_pd(link->pd), "ibv_dealloc_pd");
	need(ibv_close_device(link->context) == 0, "ibv_close_device");
	free(link);
}

static struct ibv_sge entry_of(const struct link *link, const struct message *message)
{
	return (struct ibv_sge){.addr = (uintptr_t)message, .length = sizeof *message, .lkey = link->mr->lkey};
}

void link_post_send(struct link *link, unsigned slot)
{
	struct ibv_sge entry = entry_of(link, &link->buffers.out[slot]);
	struct ibv_send_wr request = {.wr_id = slot, .sg_list = &entry, .num_sge = 1, .opcode = IBV_WR_SEND};
	struct ibv_send_wr *refused = NULL;
	need_zero(ibv_post_send(link->qp, &request, &refused), "ibv_post_send");
}

void link_post_recv(struct link *link, unsigned slot)
{
	struct ibv_sge entry = entry_of(link, &link->buffers.in[slot]);
	struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &entry, .num_sge = 1};
	struct ibv_recv_wr *refused = NULL;
	need_zero(ibv_post_recv(link->qp, &request, &refused), "ibv_post_recv");
}

unsigned link_await(struct ibv_cq *cq)
{
	struct ibv_wc completion;
	int polled = 0;
	while (polled == 0) {
		polled = ibv_poll_cq(cq, 1, &completion);
	}
	need(polled > 0, "ibv_poll_cq");
	if (completion.status != IBV_WC_SUCCESS) {
		(void)fprintf(stderr, "a work request failed: %s\n", ibv_wc_status_str(completion.status));
		exit(EXIT_FAILURE);
	}
	return (unsigned)completion.wr_id;
}

void message_fill(struct message *message, uint32_t number)
{
	for (int i = 0; i < LINK_MESSAGE_WORDS; i++) {
		message->words[i] = number;
	}
}

void message_check(const struct message *message, uint32_t number)
{
	for (int i = 0; i < LINK_MESSAGE_WORDS; i++) {
		if (message->words[i] != number) {
			(void)fprintf(stderr, "message %u has the data of message %u\n", number, message->words[i]);
			exit(EXIT_FAILURE);
		}
	}
}
