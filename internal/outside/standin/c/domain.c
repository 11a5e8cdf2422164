// Protection domains, and their regions and address handles.
#include "objects.h"

#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = calloc(1, sizeof *pd);
	word handle = 0;
	int error = pd ? ASK(CALL_ALLOC_PD, &handle, handle_of(context)) : ENOMEM;
	if (!error)
		*pd = (struct ibv_pd){context, handle};
	return made(pd, error);
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return destroy(pd, pd->handle);
}

static bool is_mapped(void *address, size_t bytes)
{
	size_t into_page = (uintptr_t)address % getpagesize();
	return bytes <= SIZE_MAX - into_page && msync((char *)address - into_page, bytes + into_page, MS_ASYNC) == 0;
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t bytes, uint64_t iova, unsigned access)
{
	if (!is_mapped(address, bytes))
		return made(NULL, EFAULT);
	struct ibv_mr *mr = calloc(1, sizeof *mr);
	struct {
		word handle, key;
	} region = {0};
	int error = mr ? ASK(CALL_REG_MR, &region, pd->handle, (word)address, bytes, iova, access) : ENOMEM;
	if (!error)
		*mr = (struct ibv_mr){pd->context, pd, address, bytes, region.handle, region.key, region.key};
	return made(mr, error);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t bytes, uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, address, bytes, iova, access);
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t bytes, int access)
{
	return ibv_reg_mr_iova2(pd, address, bytes, access & IBV_ACCESS_ZERO_BASED ? 0 : (uintptr_t)address, access);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	return destroy(mr, mr->handle);
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ah *ah = calloc(1, sizeof *ah);
	struct {
		word handle, number;
	} address = {0};
	word guid = be64toh(attr->grh.dgid.global.interface_id);
	int error = ah ? ASK(CALL_CREATE_AH, &address, pd->handle, attr->port_num, attr->dlid, attr->sl, attr->is_global, guid) : ENOMEM;
	if (!error)
		*ah = (struct ah){{pd->context, pd, address.handle}, address.number};
	return made(ah, error);
}

EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh,
			       struct ibv_ah_attr *attr)
{
	(void)context;
	*attr = (struct ibv_ah_attr){.dlid = wc->slid, .sl = wc->sl, .src_path_bits = wc->dlid_path_bits, .port_num = port};
	if (wc->wc_flags & IBV_WC_GRH) {
		attr->is_global = 1;
		attr->grh = (struct ibv_global_route){.dgid = grh->sgid, .hop_limit = UINT8_MAX};
	}
	return 0;
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;
	ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr);
	return ibv_create_ah(pd, &attr);
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	return destroy(ah, ah->handle);
}
