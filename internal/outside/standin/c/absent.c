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
NO_OBJECT(rdma_create_event_channel)
NO_OBJECT(rdma_get_devices)
NO_OBJECT(rdma_event_str)
RETURNS(rdma_accept, -1)
RETURNS(rdma_ack_cm_event, -1)
RETURNS(rdma_bind_addr, -1)
RETURNS(rdma_connect, -1)
RETURNS(rdma_create_ep, -1)
RETURNS(rdma_create_id, -1)
RETURNS(rdma_create_qp, -1)
RETURNS(rdma_create_qp_ex, -1)
RETURNS(rdma_create_srq, -1)
RETURNS(rdma_destroy_ep, -1)
RETURNS(rdma_destroy_event_channel, -1)
RETURNS(rdma_destroy_id, -1)
RETURNS(rdma_destroy_qp, -1)
RETURNS(rdma_disconnect, -1)
RETURNS(rdma_establish, -1)
RETURNS(rdma_free_devices, -1)
RETURNS(rdma_freeaddrinfo, -1)
RETURNS(rdma_get_cm_event, -1)
RETURNS(rdma_get_request, -1)
RETURNS(rdma_get_src_port, -1)
RETURNS(rdma_getaddrinfo, -1)
RETURNS(rdma_init_qp_attr, -1)
RETURNS(rdma_join_multicast_ex, -1)
RETURNS(rdma_leave_multicast, -1)
RETURNS(rdma_listen, -1)
RETURNS(rdma_migrate_id, -1)
RETURNS(rdma_reject, -1)
RETURNS(rdma_resolve_addr, -1)
RETURNS(rdma_resolve_route, -1)
RETURNS(rdma_set_option, -1)
RETURNS(rpoll, -1)
