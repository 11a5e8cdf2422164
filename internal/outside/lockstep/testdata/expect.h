// What the programs of network_test.go share. Each runs the act that its first argument names.
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(truth) expect(truth, #truth, __LINE__)
#define FAILS(call, error) EXPECT((call) < 0 && errno == (error))

static inline void expect(int holds, const char *text, int line)
{
	if (holds)
		return;
	printf("line %d: not so that %s (errno %d)\n", line, text, errno);
	exit(1);
}

struct act {
	const char *name;
	void (*run)(void);
};

// run_act takes a list that ends with an empty act.
static inline int run_act(const struct act *acts, const char *name)
{
	for (; acts->name; acts++) {
		if (name && strcmp(acts->name, name) == 0) {
			acts->run();
			return 0;
		}
	}
	return 2;
}
