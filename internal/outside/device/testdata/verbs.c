// Each case uses the verbs on two queue pairs of one host. What it expects is what the man pages and the kernel say.
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

enum { DEPTH = 4, QKEY = 7, ALL_REMOTE = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC };

static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static struct ibv_qp *a, *b;
static uint16_t lid;
static uint8_t rnr_retry = 2;
static _Alignas(8) char memory[1 << 15];

static void check(bool holds, const char *what, int line)
{
	if (!holds) {
		printf("line %d: %s\n", line, what);
		exit(1);
	}
}

static struct ibv_qp *create(enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .srq = srq, .cap = {DEPTH, DEPTH, 2, 2, 16}, .qp_type = type};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	CHECK(qp);
	return qp;
}

static int to_init(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = ALL_REMOTE, .qkey = QKEY};
	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | (qp->qp_type == IBV_QPT_RC ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY));
}

static void bring_up(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer->qp_num, .max_dest_rd_atomic = 1, .min_rnr_timer = 1,
		.ah_attr = {.dlid = lid, .port_num = 1}, .timeout = 14, .retry_cnt = 7, .rnr_retry = rnr_retry, .max_rd_atomic = 1};
	int connected = qp->qp_type == IBV_QPT_RC ? ~0 : 0;
	int to_rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	int to_rts = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	CHECK(to_init(qp) == 0);
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | (connected & to_rtr)) == 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | (connected & to_rts)) == 0);
}

static void make_pair(enum ibv_qp_type type, struct ibv_srq *srq)
{
	a = create(type, NULL);
	b = create(type, srq);
	bring_up(a, b);
	bring_up(b, a);
}

static struct ibv_sge at(size_t offset, uint32_t bytes)
{
	return (struct ibv_sge){(uintptr_t)memory + offset, bytes, mr->lkey};
}

static int post(struct ibv_send_wr wr, struct ibv_sge sge)
{
	struct ibv_send_wr *bad = NULL;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	int error = ibv_post_send(a, &wr, &bad);
	CHECK(bad == (error ? &wr : NULL));
	return error;
}

static int send_from(struct ibv_sge sge, unsigned flags)
{
	return post((struct ibv_send_wr){.opcode = IBV_WR_SEND, .send_flags = flags}, sge);
}

static int receive_into(struct ibv_sge sge)
{
	struct ibv_recv_wr wr = {.wr_id = sge.addr, .sg_list = &sge, .num_sge = 1};
	struct ibv_recv_wr *bad;
	return b->srq ? ibv_post_srq_recv(b->srq, &wr, &bad) : ibv_post_recv(b, &wr, &bad);
}

// next returns a queue pair's next completion, and keeps the other's for later.
static struct ibv_wc next(const struct ibv_qp *qp)
{
	static struct ibv_wc kept[64];
	static int count;
	for (int i = 0;; i++) {
		while (i == count)
			count += ibv_poll_cq(cq, 1, &kept[count]);
		struct ibv_wc wc = kept[i];
		if (wc.qp_num == qp->qp_num) {
			kept[i].qp_num = 0;
			return wc;
		}
	}
}

static bool is_quiet(void)
{
	struct ibv_wc wc;
	usleep(1000);
	return ibv_poll_cq(cq, 1, &wc) == 0;
}

static enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;
	CHECK(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0);
	return attr.qp_state;
}

static struct ibv_async_event next_event(void)
{
	struct ibv_async_event event;
	CHECK(ibv_get_async_event(context, &event) == 0);
	ibv_ack_async_event(&event);
	return event;
}

static void registration(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(pages + 4096, 4096);
	CHECK(!ibv_reg_mr(pd, (void *)8, 64, 0) && errno == EFAULT);
	CHECK(!ibv_reg_mr(pd, pages, 8192, 0) && errno == EFAULT);
	CHECK(!ibv_reg_mr(pd, pages, 4096, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT);
	CHECK(ibv_reg_mr(pd, pages, 4096, 0));
	CHECK(!ibv_reg_mr(pd, memory, 64, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
	make_pair(IBV_QPT_RC, NULL);
	CHECK(ibv_dealloc_pd(pd) == EBUSY);
	CHECK(ibv_destroy_cq(cq) == EBUSY);
	CHECK(ibv_destroy_comp_channel(channel) == EBUSY);
	struct ibv_mr stale = *mr;
	CHECK(ibv_dereg_mr(mr) == 0);
	CHECK(ibv_dereg_mr(&stale) == EINVAL);
}

static void states(void)
{
	a = b = create(IBV_QPT_RC, NULL);
	CHECK(receive_into(at(0, 8)) == EINVAL);
	CHECK(ibv_modify_qp(a, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE) == EINVAL);
	CHECK(ibv_modify_qp(a, &(struct ibv_qp_attr){.qp_state = IBV_QPS_INIT, .port_num = 1}, IBV_QP_STATE | IBV_QP_PORT) == EINVAL);
	CHECK(to_init(a) == 0);
	CHECK(send_from(at(0, 8), 0) == EINVAL);
	CHECK(receive_into(at(0, 8)) == 0);
	CHECK(ibv_modify_qp(a, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) == 0);
	CHECK(next(a).status == IBV_WC_WR_FLUSH_ERR);
	CHECK(ibv_modify_qp(a, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE) == 0);
	bring_up(a, a);
	CHECK(receive_into(at(0, 8)) == 0 && send_from(at(8, 8), 0) == 0 && next(a).opcode == IBV_WC_RECV);
}

// A queue's places are free again only when a completion has been polled, even those of unsignalled sends.
static void limits(void)
{
	make_pair(IBV_QPT_RC, NULL);
	CHECK(send_from(at(0, 61), IBV_SEND_INLINE) == ENOMEM); // mlx5 grants 60 bytes for the 16
	for (int i = 0; i < DEPTH; i++)
		CHECK(receive_into(at(0, 8)) == 0 && send_from(at(8, 8), i == DEPTH - 1 ? IBV_SEND_SIGNALED : 0) == 0);
	usleep(1000);
	CHECK(receive_into(at(0, 8)) == ENOMEM && send_from(at(8, 8), 0) == ENOMEM);
	CHECK(next(a).status == IBV_WC_SUCCESS);
	for (int i = 0; i < DEPTH; i++)
		CHECK(send_from(at(8, 8), 0) == 0);
	CHECK(next(a).status == IBV_WC_RNR_RETRY_EXC_ERR);
	CHECK(next(a).status == IBV_WC_WR_FLUSH_ERR);
}

static void data(void)
{
	make_pair(IBV_QPT_RC, NULL);
	for (int i = 0; i < 5000; i++)
		memory[i] = (char)(i * 7 + i / 256);
	struct ibv_recv_wr scattered = {.sg_list = (struct ibv_sge[]){at(8000, 1500), at(12000, 4000)}, .num_sge = 2};
	CHECK(ibv_post_recv(b, &scattered, &(struct ibv_recv_wr *){NULL}) == 0);
	CHECK(post((struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = 0x01020304}, at(0, 5000)) == 0);
	struct ibv_wc wc = next(b);
	CHECK(wc.byte_len == 5000 && wc.wc_flags == IBV_WC_WITH_IMM && wc.imm_data == 0x01020304);
	CHECK(memcmp(memory + 8000, memory, 1500) == 0 && memcmp(memory + 12000, memory + 1500, 3500) == 0);

	struct ibv_send_wr read = {.opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_SIGNALED, .wr.rdma = {(uintptr_t)memory, mr->rkey}};
	CHECK(post(read, at(20000, 5000)) == 0 && next(a).opcode == IBV_WC_RDMA_READ && memcmp(memory + 20000, memory, 5000) == 0);

	uint64_t *words = (uint64_t *)memory;
	words[0] = 40;
	struct ibv_send_wr add = {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .send_flags = IBV_SEND_SIGNALED, .wr.atomic = {(uintptr_t)words, 2, 9, mr->rkey}};
	CHECK(post(add, at(8, 8)) == 0 && next(a).opcode == IBV_WC_FETCH_ADD && words[0] == 42 && words[1] == 40);
	add.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	add.wr.atomic.compare_add = 42;
	CHECK(post(add, at(8, 8)) == 0 && next(a).opcode == IBV_WC_COMP_SWAP && words[0] == 9 && words[1] == 42);
}

// The adapter reads a buffer after the post has returned, unless it is inline.
static void reuse(void)
{
	make_pair(IBV_QPT_RC, NULL);
	for (unsigned flags = 0; flags <= IBV_SEND_INLINE; flags += IBV_SEND_INLINE) {
		memory[0] = 'p';
		CHECK(receive_into(at(8, 1)) == 0 && send_from(at(0, 1), flags) == 0);
		memory[0] = 'q';
		CHECK(next(b).status == IBV_WC_SUCCESS && memory[8] == (flags ? 'p' : 'q'));
	}
}

static void keys(void)
{
	struct ibv_mr *foreign = ibv_reg_mr(ibv_alloc_pd(context), memory, 64, IBV_ACCESS_LOCAL_WRITE | ALL_REMOTE);
	struct ibv_mr *closed = ibv_reg_mr(pd, memory, 64, 0);
	const struct ibv_sge bad[] = {{8, 8, mr->lkey}, {(uintptr_t)memory, 8, 0}, {(uintptr_t)memory, 8, foreign->lkey}, at(sizeof memory - 4, 8)};
	for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++) {
		make_pair(IBV_QPT_RC, NULL);
		CHECK(send_from(bad[i], 0) == 0 && next(a).status == IBV_WC_LOC_PROT_ERR && state_of(a) == IBV_QPS_ERR);
		make_pair(IBV_QPT_RC, NULL);
		CHECK(post((struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {bad[i].addr, bad[i].lkey}}, at(0, 8)) == 0);
		CHECK(next(a).status == IBV_WC_REM_ACCESS_ERR);
		struct ibv_async_event event = next_event();
		CHECK(event.event_type == IBV_EVENT_QP_ACCESS_ERR && event.element.qp == b);
	}
	make_pair(IBV_QPT_RC, NULL);
	CHECK(receive_into((struct ibv_sge){(uintptr_t)memory, 8, closed->lkey}) == 0 && send_from(at(0, 8), 0) == 0);
	CHECK(next(b).status == IBV_WC_LOC_PROT_ERR && next(a).status == IBV_WC_REM_OP_ERR);
	make_pair(IBV_QPT_RC, NULL);
	CHECK(receive_into(at(0, 4)) == 0 && send_from(at(8, 8), 0) == 0);
	CHECK(next(b).status == IBV_WC_LOC_LEN_ERR && next(a).status == IBV_WC_REM_INV_REQ_ERR);
}

static void gone(void)
{
	make_pair(IBV_QPT_RC, NULL);
	CHECK(ibv_destroy_qp(b) == 0);
	CHECK(send_from(at(0, 8), 0) == 0 && next(a).status == IBV_WC_RETRY_EXC_ERR);
}

static void datagrams(void)
{
	make_pair(IBV_QPT_UD, NULL);
	union ibv_gid gid;
	CHECK(ibv_query_gid(context, 1, 0, &gid) == 0);
	struct ibv_ah *ah = ibv_create_ah(pd, &(struct ibv_ah_attr){.grh.dgid = gid, .dlid = lid, .sl = 3, .is_global = 1, .port_num = 1});
	struct ibv_send_wr wr = {.opcode = IBV_WR_SEND, .wr.ud = {ah, b->qp_num, QKEY + 1}};
	memory[0] = 'd';
	CHECK(receive_into(at(64, 48)) == 0 && post(wr, at(0, 8)) == 0 && is_quiet());
	wr.wr.ud.remote_qkey = QKEY;
	CHECK(post(wr, at(0, 8)) == 0);
	struct ibv_wc wc = next(b);
	CHECK(wc.byte_len == 48 && wc.src_qp == a->qp_num && wc.slid == lid && wc.sl == 3 && wc.wc_flags == IBV_WC_GRH);
	CHECK(memory[64 + 40] == 'd' && memcmp(&((struct ibv_grh *)(memory + 64))->sgid, &gid, sizeof gid) == 0);
	CHECK(receive_into(at(64, 47)) == 0 && post(wr, at(0, 8)) == 0 && next(b).status == IBV_WC_LOC_LEN_ERR);
	wr.wr.ud.ah = NULL;
	CHECK(post(wr, at(0, 8)) == EINVAL);
}

static void shared(void)
{
	struct ibv_srq *srq = ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {DEPTH, 1}});
	make_pair(IBV_QPT_RC, srq);
	CHECK(ibv_post_recv(b, &(struct ibv_recv_wr){0}, &(struct ibv_recv_wr *){NULL}) == EINVAL);
	CHECK(receive_into(at(0, 8)) == 0 && receive_into(at(8, 8)) == 0);
	CHECK(ibv_modify_srq(srq, &(struct ibv_srq_attr){.srq_limit = 2}, IBV_SRQ_LIMIT) == 0);
	CHECK(send_from(at(16, 8), 0) == 0 && next(b).wr_id == (uintptr_t)memory);
	CHECK(next_event().event_type == IBV_EVENT_SRQ_LIMIT_REACHED);
	CHECK(ibv_modify_qp(b, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) == 0);
	CHECK(next_event().event_type == IBV_EVENT_QP_LAST_WQE_REACHED && is_quiet());
	CHECK(ibv_destroy_srq(srq) == EBUSY);
}

static void events(void)
{
	make_pair(IBV_QPT_RC, NULL);
	struct ibv_cq *which;
	void *cookie;
	CHECK(ibv_req_notify_cq(cq, 1) == 0 && receive_into(at(0, 8)) == 0 && receive_into(at(0, 8)) == 0);
	CHECK(send_from(at(8, 8), 0) == 0 && next(b).status == IBV_WC_SUCCESS);
	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	CHECK(ibv_get_cq_event(channel, &which, &cookie) == -1 && errno == EAGAIN);
	fcntl(channel->fd, F_SETFL, 0);
	CHECK(send_from(at(8, 8), IBV_SEND_SOLICITED) == 0);
	CHECK(ibv_get_cq_event(channel, &which, &cookie) == 0 && which == cq && cookie == memory);
}

static void overrun(void)
{
	cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	make_pair(IBV_QPT_RC, NULL);
	for (int i = 0; i <= cq->cqe; i++)
		CHECK(receive_into(at(0, 8)) == 0 && send_from(at(8, 8), 0) == 0);
	struct ibv_async_event event = next_event();
	CHECK(event.event_type == IBV_EVENT_CQ_ERR && event.element.cq == cq && state_of(b) == IBV_QPS_ERR);
}

static void unacknowledged(void)
{
	events();
	CHECK(ibv_destroy_qp(a) == 0 && ibv_destroy_qp(b) == 0);
	ibv_destroy_cq(cq);
}

static long nanoseconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

enum loop { PLAIN, OTHER_QUEUES, YIELDING, MEMORY_AND_CLOCK };

enum { OTHERS = 5 };

// time_write returns how long a write takes to show, to a loop of some kind that has been idle for a while.
static long time_write(enum loop loop, struct ibv_cq **others)
{
	struct ibv_wc wc;
	for (long from = nanoseconds(); nanoseconds() - from < 3000000;)
		;
	memory[0]++;
	CHECK(receive_into(at(16, 0)) == 0);
	long start = nanoseconds();
	CHECK(post((struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .wr.rdma = {(uintptr_t)memory + 8, mr->rkey}}, at(0, 1)) == 0);
	while (loop == MEMORY_AND_CLOCK ? *(volatile char *)&memory[8] != memory[0] : ibv_poll_cq(cq, 1, &wc) == 0) {
		for (int i = 0; loop == OTHER_QUEUES && i < OTHERS; i++)
			ibv_poll_cq(others[i], 1, &wc);
		if (loop == YIELDING)
			sched_yield();
		if (loop == MEMORY_AND_CLOCK)
			nanoseconds();
	}
	return nanoseconds() - start;
}

// Each loop sees it as soon as the plainest does, give or take one of its own turns and the cost of a completion.
static void loops(void)
{
	struct ibv_cq *others[OTHERS];
	for (int i = 0; i < OTHERS; i++)
		others[i] = ibv_create_cq(context, 1, NULL, NULL, 0);
	make_pair(IBV_QPT_RC, NULL);
	long plain = time_write(PLAIN, others);
	for (enum loop loop = OTHER_QUEUES; loop <= MEMORY_AND_CLOCK; loop++)
		CHECK(labs(time_write(loop, others) - plain) <= (OTHERS + 1) * 20L);
}

static void starve(void)
{
	rnr_retry = 7;
	make_pair(IBV_QPT_RC, NULL);
	CHECK(send_from(at(0, 8), 0) == 0);
	next(a);
}

static void port(void)
{
	CHECK(next_event().event_type == IBV_EVENT_PORT_ERR);
	CHECK(next_event().event_type == IBV_EVENT_PORT_ACTIVE);
}

#define CASE(name) {#name, name}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {CASE(registration), CASE(states), CASE(limits), CASE(data), CASE(reuse), CASE(keys), CASE(gone),
		     CASE(datagrams), CASE(shared), CASE(events), CASE(overrun), CASE(unacknowledged), CASE(loops), CASE(starve), CASE(port)};
	struct ibv_port_attr attr = {0};
	context = ibv_open_device(ibv_get_device_list(NULL)[0]);
	CHECK(context && ibv_query_port(context, 2, &attr) == EINVAL && ibv_query_port(context, 1, &attr) == 0);
	lid = attr.lid;
	pd = ibv_alloc_pd(context);
	channel = ibv_create_comp_channel(context);
	cq = ibv_create_cq(context, 32, memory, channel, 0);
	mr = ibv_reg_mr(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE | ALL_REMOTE);
	for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof cases[0]; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
