// Each case has a habit that could upset the lockstep. It prints what the test compares.
#include <arpa/inet.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void luck(void)
{
	unsigned long drawn[2] = {0};
	FILE *device = fopen("/dev/urandom", "r");
	if (device && getrandom(&drawn[0], sizeof drawn[0], 0) > 0 && fread(&drawn[1], sizeof drawn[1], 1, device) == 1)
		printf("%lx %lx %d %ld\n", drawn[0], drawn[1], getpid(), (long)time(NULL));
}

static void ignore(int number)
{
	(void)number;
}

static void timers(void)
{
	double start = now();
	(void)signal(SIGALRM, ignore);
	alarm(2);
	pause();
	printf("%.3f", now() - start);
	int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	timerfd_settime(fd, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL);
	sleep(3);
	unsigned long expiries = 0;
	if (read(fd, &expiries, sizeof expiries) > 0)
		printf(" %lu", expiries);
	while (now() - start < 5.05)
		;
	printf(" %.3f\n", now() - start);
}

// A loop that gives up after some turns takes about as long as they would.
static void polls(void)
{
	double start = now();
	for (int i = 0; i < 200; i++)
		sched_yield();
	printf("%.0f\n", (now() - start) * 1e9);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;

static void *take_turns(void *own)
{
	pthread_mutex_lock(&mutex);
	for (int round = 0; round < 2; round++) {
		while (turn % 3 != (long)own)
			pthread_cond_wait(&changed, &mutex);
		sleep(1);
		printf("%ld ", (long)own);
		turn++;
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&mutex);
	sleep(1000);
	return NULL;
}

static void threads(void)
{
	double start = now();
	pthread_t all[3];
	for (long i = 2; i >= 0; i--)
		pthread_create(&all[i], NULL, take_turns, (void *)i);
	sleep(10);
	for (int i = 0; i < 3; i++) {
		pthread_cancel(all[i]);
		pthread_join(all[i], NULL);
	}
	printf("%.2f\n", now() - start);
}

static double handled_at;

static void note_time(int number)
{
	(void)number;
	handled_at = now(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it calls only clock_gettime
}

// A child takes a signal in virtual time, another is killed before its first turn, and a third gets no environment.
static void children(void)
{
	double start = now();
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_time}, NULL);
	pid_t all[3];
	for (int i = 0; i < 3; i++) {
		all[i] = fork();
		if (all[i] == 0 && i == 2)
			execle("/bin/sleep", "sleep", "500", NULL, (char *[]){NULL});
		if (all[i] == 0) {
			pause();
			_exit((int)(handled_at - start));
		}
	}
	kill(all[1], SIGKILL);
	sleep(7);
	kill(all[0], SIGUSR1);
	for (int i = 0; i < 3; i++) {
		int status = 0;
		waitpid(all[i], &status, 0);
		printf("%d ", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
	}
	printf("%.0f\n", now() - start);
}

static volatile long flag;

static void spin(void)
{
	while (!flag)
		;
}

static void count(void)
{
	for (volatile unsigned long turns = 1; turns; turns++)
		;
}

static void compute(void)
{
	unsigned long x = 1;
	for (int i = 0; i < 100000000; i++)
		x = x * 6364136223846793005 + (x >> 60);
	printf("%lx\n", x);
}

static void crash(void)
{
	printf("about to crash\n");
	*(volatile int *)flag = 1;
}

static void serve(void)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000)};
	char line[64];
	sleep(1);
	if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 1) < 0)
		exit(1);
	FILE *peer = fdopen(accept(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), "r");
	if (peer && fgets(line, sizeof line, peer))
		printf("%s says %s", inet_ntoa(address.sin_addr), line);
}

static void greet(void)
{
	struct addrinfo *server;
	char name[64];
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	if (getaddrinfo(getenv("SERVER"), "7000", NULL, &server) != 0 || connect(fd, server->ai_addr, server->ai_addrlen) < 0)
		exit(1);
	sleep(1);
	gethostname(name, sizeof name);
	dprintf(fd, "hello from %s\n", name);
}

#define CASE(name) {#name, name}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {CASE(luck), CASE(timers), CASE(polls), CASE(threads), CASE(children), CASE(spin), CASE(count), CASE(compute), CASE(crash),
		     CASE(serve), CASE(greet)};
	for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof cases[0]; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
