// What the simulated devices do not have. Most programs bind all their symbols when they load, so each must exist.
// This file includes no header of rdma-core, so that one definition can stand for any list of arguments.
#include "lockstep.h"

#define NO_OBJECT(name)                                                                                                \
	EXPORT void *name(void)                                                                                        \
	{                                                                                                              \
		errno = EOPNOTSUPP;                                                                                    \
		return NULL;                                                                                           \
	}

#define RETURNS(name, value)                                                                                           \
	EXPORT int name(void)                                                                                          \
	{                                                                                                              \
		errno = EOPNOTSUPP;                                                                                    \
		return value;                                                                                          \
	}

#define NOT_SUPPORTED(name) RETURNS(name, EOPNOTSUPP)

// FAILS returns -1 as an int, an ssize_t or an off_t.
#define FAILS(name)                                                                                                    \
	EXPORT long name(void)                                                                                         \
	{                                                                                                              \
		return fail_with(EOPNOTSUPP);                                                                          \
	}

NO_OBJECT(ibv_reg_dmabuf_mr)
NO_OBJECT(ibv_reg_mr_ex)
NO_OBJECT(ibv_import_device)
NO_OBJECT(ibv_import_pd)
NO_OBJECT(ibv_import_mr)
NO_OBJECT(ibv_import_dm)
NO_OBJECT(ibv_alloc_dmah)
NO_OBJECT(ibv_create_comp_cntr)
NOT_SUPPORTED(ibv_dealloc_dmah)
NOT_SUPPORTED(ibv_unimport_pd)
NOT_SUPPORTED(ibv_unimport_mr)
NOT_SUPPORTED(ibv_unimport_dm)
NOT_SUPPORTED(ibv_attach_mcast)
NOT_SUPPORTED(ibv_detach_mcast)
NOT_SUPPORTED(ibv_query_ece)
NOT_SUPPORTED(ibv_set_ece)
NOT_SUPPORTED(ibv_query_port_speed)
NOT_SUPPORTED(ibv_resolve_eth_l2_from_gid)
RETURNS(ibv_rereg_mr, -1)                // IBV_REREG_MR_ERR_INPUT: the old region stays valid
RETURNS(ibv_query_qp_data_in_order, 0)   // no promise

NOT_SUPPORTED(efadv_query_mr)
NOT_SUPPORTED(efadv_query_cq)
NOT_SUPPORTED(efadv_query_qp_wqs)
RETURNS(efadv_get_max_sq_depth, -EOPNOTSUPP)
RETURNS(efadv_get_max_rq_depth, -EOPNOTSUPP)
NO_OBJECT(efadv_qp_from_ibv_qp_ex)
NO_OBJECT(efadv_create_comp_cntr)

RETURNS(mlx5dv_is_supported, false)
NO_OBJECT(mlx5dv_open_device)
NO_OBJECT(mlx5dv_create_cq)
NO_OBJECT(mlx5dv_create_qp)
NO_OBJECT(mlx5dv_qp_ex_from_ibv_qp_ex)
NO_OBJECT(mlx5dv_create_mkey)
NO_OBJECT(mlx5dv_dek_create)
NO_OBJECT(mlx5dv_devx_obj_create)
NO_OBJECT(mlx5dv_devx_umem_reg)
NO_OBJECT(mlx5dv_devx_alloc_uar)
NOT_SUPPORTED(mlx5dv_query_device)
NOT_SUPPORTED(mlx5dv_init_obj)
NOT_SUPPORTED(mlx5dv_destroy_mkey)
NOT_SUPPORTED(mlx5dv_dek_destroy)
NOT_SUPPORTED(mlx5dv_crypto_login)
NOT_SUPPORTED(mlx5dv_devx_general_cmd)
NOT_SUPPORTED(mlx5dv_devx_obj_query)
NOT_SUPPORTED(mlx5dv_devx_obj_modify)
NOT_SUPPORTED(mlx5dv_devx_obj_destroy)
NOT_SUPPORTED(mlx5dv_devx_umem_dereg)
NOT_SUPPORTED(mlx5dv_devx_free_uar)

FAILS(rdma_join_multicast)
FAILS(rdma_join_multicast_ex)
FAILS(rdma_leave_multicast)
FAILS(rdma_set_local_ece)
FAILS(rdma_get_remote_ece)

FAILS(rsocket)
FAILS(rbind)
FAILS(rlisten)
FAILS(raccept)
FAILS(rconnect)
FAILS(rshutdown)
FAILS(rclose)
FAILS(rrecv)
FAILS(rrecvfrom)
FAILS(rrecvmsg)
FAILS(rsend)
FAILS(rsendto)
FAILS(rsendmsg)
FAILS(rread)
FAILS(rreadv)
FAILS(rwrite)
FAILS(rwritev)
FAILS(rpoll)
FAILS(rselect)
FAILS(rgetpeername)
FAILS(rgetsockname)
FAILS(rsetsockopt)
FAILS(rgetsockopt)
FAILS(rfcntl)
FAILS(riomap)
FAILS(riounmap)
FAILS(riowrite)
