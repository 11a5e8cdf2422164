// cm_steps makes the calls of librdmacm that its arguments name, each as STEP or STEP=NUMBER, and prints what comes of them.
// A step that fails prints its errno, and the next one follows. Steps act on the newest id, or on the one that use=N picks.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_IDS = 16, MILLISECONDS = 2000, ENTRIES = 4 };

static struct rdma_event_channel *channel;
static struct rdma_cm_id *ids[MOST_IDS];
static int id_count;
static struct rdma_cm_id *id;
static struct ibv_qp *own_qp; // one that librdmacm does not manage
static const char *text;      // of the step's number
static uint8_t pattern[UINT8_MAX];
static struct rdma_conn_param terms = {.private_data = pattern, .responder_resources = 1, .initiator_depth = 1, .retry_count = 7, .rnr_retry_count = 7};

static int number(void)
{
	return (int)strtol(text, NULL, 0);
}

static int create(enum rdma_port_space space)
{
	int result = rdma_create_id(channel, &id, NULL, space);
	ids[id_count++] = id;
	return result;
}

// address reads HOST:PORT.
static struct sockaddr *address(void)
{
	static struct sockaddr_in found;
	char *host = strndup(text, strcspn(text, ":"));
	struct rdma_addrinfo *info = NULL;
	if (rdma_getaddrinfo(host, strchr(text, ':') + 1, NULL, &info) != 0)
		abort();
	memcpy(&found, info->ai_dst_addr, sizeof found);
	rdma_freeaddrinfo(info);
	free(host);
	return (struct sockaddr *)&found;
}

// print_private counts the bytes that have come as they were sent.
static void print_private(const uint8_t *data, int bytes)
{
	int intact = 0;
	while (intact < bytes && data[intact] == pattern[intact])
		intact++;
	if (bytes > 0)
		printf(" private=%d/%d", intact, bytes);
}

static int event(void)
{
	struct rdma_cm_event *e = NULL;
	if (rdma_get_cm_event(channel, &e) < 0)
		return -1;
	printf("%s", rdma_event_str(e->event) + strlen("RDMA_CM_EVENT_"));
	if (e->status)
		printf(" status=%d", e->status);
	const struct rdma_conn_param *c = &e->param.conn;
	print_private(c->private_data, c->private_data_len);
	if (e->id->qp_type == IBV_QPT_RC && c->qp_num)
		printf(" resources=%d depth=%d retry=%d rnr=%d srq=%d", c->responder_resources, c->initiator_depth, c->retry_count, c->rnr_retry_count, c->srq);
	if (e->id->qp_type == IBV_QPT_UD && e->param.ud.qp_num)
		printf(" qkey=%#x", e->param.ud.qkey);
	printf("\n");
	if (e->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		id = ids[id_count++] = e->id;
	return rdma_ack_cm_event(e);
}

// route finds the address and the path, and prints only a failure.
static int route(void)
{
	struct rdma_event_channel *usual = id->channel;
	if (rdma_migrate_id(id, NULL) < 0 || rdma_resolve_addr(id, NULL, address(), MILLISECONDS) < 0 || rdma_resolve_route(id, MILLISECONDS) < 0)
		return -1;
	return rdma_migrate_id(id, usual);
}

static int print_path(void)
{
	const struct rdma_route *r = &id->route;
	printf("%s:%d to ", inet_ntoa(r->addr.src_sin.sin_addr), ntohs(rdma_get_src_port(id)));
	printf("%s:%d device=%d", inet_ntoa(r->addr.dst_sin.sin_addr), ntohs(rdma_get_dst_port(id)), id->verbs != NULL);
	if (r->num_paths)
		printf(" slid=%d dlid=%d mtu=%d lifetime=%d", ntohs(r->path_rec->slid), ntohs(r->path_rec->dlid), r->path_rec->mtu, r->path_rec->packet_life_time);
	printf("\n");
	return 0;
}

static int create_qp(void)
{
	return rdma_create_qp(id, NULL, &(struct ibv_qp_init_attr){.cap = {ENTRIES, ENTRIES, 1, 1}, .qp_type = id->qp_type});
}

static int create_own_qp(void)
{
	struct ibv_cq *cq = ibv_create_cq(id->verbs, ENTRIES, NULL, NULL, 0);
	own_qp = ibv_create_qp(id->pd, &(struct ibv_qp_init_attr){.send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC});
	terms.qp_num = own_qp->qp_num;
	return 0;
}

static int start_own_qp(void)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = {.qp_state = state};
		int mask = 0;
		if (rdma_init_qp_attr(id, &attr, &mask) < 0 || ibv_modify_qp(own_qp, &attr, mask) != 0)
			return -1;
	}
	return 0;
}

static int print_qp(void)
{
	struct ibv_qp_attr a;
	struct ibv_qp_init_attr init;
	if (ibv_query_qp(id->qp ? id->qp : own_qp, &a, ~0, &init) != 0)
		return -1;
	printf("state=%d access=%d resources=%d depth=%d retry=%d rnr=%d timeout=%d\n", a.qp_state, a.qp_access_flags, a.max_dest_rd_atomic,
	       a.max_rd_atomic, a.retry_cnt, a.rnr_retry, a.timeout);
	return 0;
}

static int migrate(void)
{
	channel = rdma_create_event_channel();
	return rdma_migrate_id(id, channel);
}

static int print_readiness(void)
{
	return printf("readable=%d\n", poll(&(struct pollfd){channel->fd, POLLIN, 0}, 1, number()));
}

static int use(struct rdma_cm_id *which)
{
	id = which;
	return 0;
}

static int spoil_private(void)
{
	terms.private_data = (void *)1;
	return 0;
}

#define STEP(word, action)                                                                                             \
	if (strcmp(name, word) == 0)                                                                                   \
	return (action)

static int step(const char *name)
{
	STEP("id", create(RDMA_PS_TCP));
	STEP("udp", create(RDMA_PS_UDP));
	STEP("use", use(ids[number()]));
	STEP("null", use(NULL));
	STEP("destroy", rdma_destroy_id(id));
	STEP("migrate", migrate());
	STEP("reuse", rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){1}, sizeof(int)));
	STEP("timeout", rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){number()}, 1));
	STEP("option", rdma_set_option(id, RDMA_OPTION_ID, number(), NULL, 1));
	STEP("bind", rdma_bind_addr(id, address()));
	STEP("listen", rdma_listen(id, number()));
	STEP("resolve", rdma_resolve_addr(id, NULL, address(), MILLISECONDS));
	STEP("seek", rdma_resolve_route(id, MILLISECONDS));
	STEP("route", route());
	STEP("path", print_path());
	STEP("srq", rdma_create_srq(id, NULL, &(struct ibv_srq_init_attr){.attr = {ENTRIES, 1, 0}}));
	STEP("qp", create_qp());
	STEP("own-qp", create_own_qp());
	STEP("start-qp", start_own_qp());
	STEP("fail-qp", ibv_modify_qp(id->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE));
	STEP("query", print_qp());
	STEP("private", terms.private_data_len = number());
	STEP("spoil", spoil_private());
	STEP("resources", terms.responder_resources = number());
	STEP("depth", terms.initiator_depth = number());
	STEP("retry", terms.retry_count = number());
	STEP("rnr", terms.rnr_retry_count = number());
	STEP("connect", rdma_connect(id, &terms));
	STEP("accept", rdma_accept(id, &terms));
	STEP("reject", rdma_reject(id, terms.private_data, terms.private_data_len));
	STEP("establish", rdma_establish(id));
	STEP("notify", rdma_notify(id, IBV_EVENT_COMM_EST));
	STEP("disconnect", rdma_disconnect(id));
	STEP("join", rdma_join_multicast(id, address(), NULL));
	STEP("event", event());
	STEP("poll", print_readiness());
	STEP("nonblocking", fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	STEP("sleep", usleep(1000 * number()));
	STEP("crash", raise(SIGKILL));
	abort();
}

int main(int count, char **words)
{
	for (size_t i = 0; i < sizeof pattern; i++)
		pattern[i] = i + 1;
	channel = rdma_create_event_channel();
	for (int i = 1; i < count; i++) {
		char *rest = words[i];
		const char *name = strsep(&rest, "=");
		text = rest ? rest : "0";
		if (step(name) < 0)
			printf("%s: %s\n", name, strerrorname_np(errno));
	}
	return 0;
}
