/*
 * Moves messages one way over libfabric's EFA provider, so that its packets can be held against the model's.
 *
 *   efa_transfer send|receive ADDRESS_FILE COUNT BYTES PAUSE_US
 *
 * It prints the major and minor version of libfabric. Each side pauses that long before each progress pass.
 * The receiver writes its address to the file, and the sender waits for it.
 */
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ADDRESS_BYTES = 64, LAST_PASSES = 100 };

struct side {
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct fid_mr *mr;
	char *buffer;
	size_t bytes;
	long count, completed;
	unsigned pause_us;
};

static void check(long result, const char *call)
{
	if (result < 0) {
		(void)fprintf(stderr, "%s: %s\n", call, fi_strerror((int)-result));
		exit(1);
	}
}

#define MUST(call) check(call, #call)

static struct fi_info *find_provider(void)
{
	struct fi_info *hints = fi_allocinfo();
	struct fi_info *info;

	hints->caps = FI_MSG | FI_REMOTE_COMM;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->fabric_attr->prov_name = strdup("efa");
	MUST(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
	return info;
}

static void open_side(struct side *s)
{
	struct fi_info *info = find_provider();
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT };
	struct fid_fabric *fabric;
	struct fid_domain *domain;

	MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
	MUST(fi_domain(fabric, info, &domain, NULL));
	MUST(fi_av_open(domain, &av_attr, &s->av, NULL));
	MUST(fi_cq_open(domain, &cq_attr, &s->cq, NULL));
	MUST(fi_endpoint(domain, info, &s->ep, NULL));
	MUST(fi_ep_bind(s->ep, &s->av->fid, 0));
	MUST(fi_ep_bind(s->ep, &s->cq->fid, FI_TRANSMIT | FI_RECV));
	MUST(fi_enable(s->ep));
	s->buffer = calloc(1, s->bytes);
	MUST(fi_mr_reg(domain, s->buffer, s->bytes, FI_SEND | FI_RECV, 0, 0, 0, &s->mr, NULL));
}

/* One read of the completion queue is one progress pass. */
static void pass(struct side *s)
{
	struct fi_cq_entry entries[64];
	ssize_t count = fi_cq_read(s->cq, entries, sizeof(entries) / sizeof(entries[0]));

	if (count != -FI_EAGAIN) {
		check(count, "fi_cq_read");
		s->completed += count;
	}
}

static void pause_and_pass(struct side *s)
{
	if (s->pause_us > 0)
		usleep(s->pause_us);
	pass(s);
}

static void publish_address(struct side *s, const char *path)
{
	char address[ADDRESS_BYTES] = { 0 };
	size_t length = sizeof(address);
	FILE *file = fopen(path, "w");

	MUST(fi_getname(&s->ep->fid, address, &length));
	if (!file || fwrite(address, sizeof(address), 1, file) != 1 || fclose(file) != 0)
		check(-FI_EIO, path);
}

static bool read_address(const char *path, char *address)
{
	FILE *file = fopen(path, "r");
	bool whole;

	if (!file)
		return false;
	whole = fread(address, ADDRESS_BYTES, 1, file) == 1;
	(void)fclose(file);
	return whole;
}

static void post_receives(struct side *s, const char *path)
{
	for (long i = 0; i < s->count; i++)
		MUST(fi_recv(s->ep, s->buffer, s->bytes, fi_mr_desc(s->mr), FI_ADDR_UNSPEC, NULL));
	publish_address(s, path);
}

static void post_sends(struct side *s, const char *path)
{
	char address[ADDRESS_BYTES];
	fi_addr_t peer;

	while (!read_address(path, address))
		usleep(1);
	MUST(fi_av_insert(s->av, address, 1, &peer, 0, NULL));
	for (long posted = 0; posted < s->count;) {
		ssize_t result = fi_send(s->ep, s->buffer, s->bytes, fi_mr_desc(s->mr), peer, NULL);

		if (result == -FI_EAGAIN) {
			pause_and_pass(s);
			continue;
		}
		check(result, "fi_send");
		posted++;
	}
}

int main(int argc, char **argv)
{
	struct side s = { 0 };

	if (argc != 6) {
		(void)fprintf(stderr, "usage: efa_transfer send|receive ADDRESS_FILE COUNT BYTES PAUSE_US\n");
		return 2;
	}
	s.count = strtol(argv[3], NULL, 10);
	s.bytes = strtoul(argv[4], NULL, 10);
	s.pause_us = (unsigned)strtoul(argv[5], NULL, 10);
	printf("%u %u\n", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
	open_side(&s);
	pass(&s); /* the provider posts its own buffers in its first pass */

	if (strcmp(argv[1], "send") == 0)
		post_sends(&s, argv[2]);
	else
		post_receives(&s, argv[2]);
	while (s.completed < s.count)
		pause_and_pass(&s);

	/* A handshake may still be owed. */
	for (int i = 0; i < LAST_PASSES; i++) {
		usleep(1);
		pass(&s);
	}
	return 0;
}
