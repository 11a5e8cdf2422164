// Posting by the ibv_wr_ calls, which build a batch step by step.
#include "objects.h"

#include <endian.h>

static struct batch *batch_of(struct ibv_qp_ex *qp)
{
	return &((struct qp *)qp)->sends;
}

static void begin(struct ibv_qp_ex *qp, struct send send)
{
	send.id = qp->wr_id;
	send.flags = qp->wr_flags & ~IBV_SEND_INLINE; // here the call that gives the bytes decides that
	add_send(batch_of(qp), send);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin(qp, (struct send){.opcode = IBV_WR_SEND});
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	begin(qp, (struct send){.opcode = IBV_WR_SEND_WITH_IMM, .immediate = be32toh(immediate)});
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, (struct send){.opcode = IBV_WR_RDMA_READ, .rkey = rkey, .remote_address = address});
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, (struct send){.opcode = IBV_WR_RDMA_WRITE, .rkey = rkey, .remote_address = address});
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 immediate)
{
	begin(qp, (struct send){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .rkey = rkey, .remote_address = address,
				.immediate = be32toh(immediate)});
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t compare, uint64_t swap)
{
	begin(qp, (struct send){.opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .rkey = rkey, .remote_address = address,
				.compare_add = compare, .swap = swap});
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	begin(qp, (struct send){.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .rkey = rkey, .remote_address = address, .compare_add = add});
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct send *send = last_send(batch_of(qp));
	send->ah = ah ? ah->handle : 0;
	send->remote_qpn = qpn;
	send->remote_qkey = qkey;
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	add_segments(batch_of(qp), list, count);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t bytes)
{
	wr_set_sge_list(qp, 1, &(struct ibv_sge){address, bytes, lkey});
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_data_buf *buffers)
{
	struct ibv_sge list[count + 1];
	for (size_t i = 0; i < count; i++)
		list[i] = (struct ibv_sge){(uintptr_t)buffers[i].addr, buffers[i].length, 0};
	last_send(batch_of(qp))->flags |= IBV_SEND_INLINE;
	wr_set_sge_list(qp, count, list);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t bytes)
{
	wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){address, bytes});
}

static void wr_start(struct ibv_qp_ex *qp)
{
	clear_batch(batch_of(qp));
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	word posted = 0;
	int error = post_sends((struct qp *)qp, true, &posted);
	clear_batch(batch_of(qp));
	return error;
}

void extend_qp(struct ibv_qp_ex *qp)
{
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_write_imm = wr_rdma_write_imm;
	qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_abort = wr_start;
}
