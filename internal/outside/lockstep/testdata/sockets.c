// Uses of the private network. The servers are on H0, which is 10.0.0.1, and the clients on H1.
#include "expect.h"

#include <poll.h>
#include <rdma/rdma_cma.h>

enum { PORT = 7000 };

static struct sockaddr_in port_at(const char *host)
{
	return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = inet_addr(host)};
}

static int bind_to(int fd, const char *host)
{
	struct sockaddr_in address = port_at(host);
	return bind(fd, (struct sockaddr *)&address, sizeof address);
}

static int connect_to(int fd, const char *host)
{
	struct sockaddr_in address = port_at(host);
	return connect(fd, (struct sockaddr *)&address, sizeof address);
}

static int is_named(__typeof__(getsockname) *ask, int fd, const char *host)
{
	struct sockaddr_in address = {0};
	return ask(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0 && address.sin_addr.s_addr == inet_addr(host);
}

static int tcp(void)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int listen_at(const char *host)
{
	int fd = tcp();
	EXPECT(bind_to(fd, host) == 0);
	EXPECT(listen(fd, 2) == 0);
	return fd;
}

static double milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void serve(void)
{
	EXPECT(accept(listen_at("0.0.0.0"), NULL, NULL) >= 0);
}

static void serve_for_ever(void)
{
	serve();
	pause();
}

// Its server is on H2. That accepts the first connection, leaves the second in its backlog, and then ends.
static void outlive(void)
{
	struct pollfd both[] = {{.fd = tcp(), .events = POLLIN}, {.fd = tcp(), .events = POLLIN}};
	EXPECT(connect_to(both[0].fd, "10.0.0.3") == 0);
	EXPECT(connect_to(both[1].fd, "10.0.0.3") == 0);
	printf("%d closed\n", poll(both, 2, 2000));
	EXPECT(connect_to(tcp(), "10.0.0.3") == 0);
}

static void serve_loopback(void)
{
	int fd = listen_at("127.0.0.1");
	EXPECT(is_named(getsockname, fd, "127.0.0.1"));
	FAILS(bind_to(tcp(), "0.0.0.0"), EADDRINUSE);
	EXPECT(accept(fd, NULL, NULL) >= 0);
}

static void visit_loopback(void)
{
	FAILS(connect_to(tcp(), "10.0.0.1"), ECONNREFUSED);
	EXPECT(connect_to(tcp(), "127.0.0.1") == 0);
}

static void connect_without_blocking(void)
{
	double start = milliseconds();
	FAILS(connect_to(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "10.0.0.2"), ECONNREFUSED);
	EXPECT(milliseconds() - start < 11);
}

static void echo_late(void)
{
	sleep(1);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	EXPECT(bind_to(fd, "0.0.0.0") == 0);
	char letter = 0;
	struct sockaddr from;
	socklen_t length = sizeof from;
	EXPECT(recvfrom(fd, &letter, 1, 0, &from, &length) == 1);
	EXPECT(sendto(fd, &letter, 1, 0, &from, length) == 1);
}

static void connect_early(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	double start = milliseconds();
	EXPECT(connect_to(fd, "10.0.0.1") == 0);
	EXPECT(milliseconds() - start < 0.01);
	EXPECT(is_named(getsockname, fd, "10.0.0.2"));
	EXPECT(is_named(getpeername, fd, "10.0.0.1"));
	EXPECT(write(fd, "a", 1) == 1);
	sleep(2);
	EXPECT(write(dup(fd), "b", 1) == 1);
	char letter = 0;
	EXPECT(read(fd, &letter, 1) == 1 && letter == 'b');
}

static void listen_on_ipv6(void)
{
	struct rdma_cm_id *id = NULL;
	EXPECT(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) == 0);
	struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(PORT), .sin6_addr = in6addr_loopback};
	FAILS(rdma_bind_addr(id, (struct sockaddr *)&address), EAFNOSUPPORT);
	address.sin6_addr = in6addr_any;
	EXPECT(rdma_bind_addr(id, (struct sockaddr *)&address) == 0);
	EXPECT(rdma_get_src_port(id) == htons(PORT));
	EXPECT(rdma_listen(id, 1) == 0);
	struct rdma_cm_id *request = NULL;
	EXPECT(rdma_get_request(id, &request) == 0);
}

int main(int count, char **words)
{
	(void)count;
	const struct act acts[] = {
		{"serve", serve},
		{"serve-for-ever", serve_for_ever},
		{"outlive", outlive},
		{"serve-loopback", serve_loopback},
		{"visit-loopback", visit_loopback},
		{"connect-without-blocking", connect_without_blocking},
		{"echo-late", echo_late},
		{"connect-early", connect_early},
		{"listen-on-ipv6", listen_on_ipv6},
		{0},
	};
	return run_act(acts, words[1]);
}
