// What passes between the stand-in and ibsim. calls.go has the same list of calls, and a test compares the two.
//
// A request and its reply are each one packet of 64-bit words: a header, and then the arguments or the results.
// What is long or has no fixed size goes by its address, since ibsim can read and write the program's memory.
#ifndef IBSIM_CALLS_H
#define IBSIM_CALLS_H

#include <stdint.h>

typedef uint64_t word;
typedef int64_t picos; // virtual time

#define NANOSECOND ((picos)1000)
#define MICROSECOND (1000 * NANOSECOND)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX
#define PICOS_PER_CYCLE 400 // the virtual processor runs at 2.5 GHz

// A process finds these open when it starts.
enum {
	OWN_LIFELINE_FD = 509, // the stand-in opens this one
	LIFELINE_FD = 510, // when ibsim's end of this pipe closes, the kernel kills the program
	CHANNEL_FD = 511,
};

enum { MOST_PASSED_FDS = 250 };

enum call {
	CALL_BEGIN,
	CALL_END,
	CALL_WAIT,
	CALL_ADD_THREAD,
	CALL_ADD_PROCESS,
	CALL_EXEC,
	CALL_FIND_PROCESS,
	CALL_SIGNALLED,
	CALL_RESOLVE,
	CALL_LIST_HOSTS,
	CALL_SHARED_MEMORY,

	CALL_QUERY_DEVICE,
	CALL_QUERY_PORT,
	CALL_QUERY_PKEY,
	CALL_OPEN_DEVICE,
	CALL_DESTROY,
	CALL_CREATE_CHANNEL,
	CALL_NEXT_EVENT,
	CALL_ALLOC_PD,
	CALL_REG_MR,
	CALL_CREATE_AH,
	CALL_CREATE_CQ,
	CALL_RESIZE_CQ,
	CALL_NOTIFY_CQ,
	CALL_POLL_CQ,
	CALL_CREATE_SRQ,
	CALL_MODIFY_SRQ,
	CALL_QUERY_SRQ,
	CALL_CREATE_QP,
	CALL_MODIFY_QP,
	CALL_QUERY_QP,
	CALL_POST_SEND,
	CALL_POST_RECV,

	CALL_CM_CREATE_ID,
	CALL_CM_MIGRATE_ID,
	CALL_CM_CLOSE_CHANNEL,
	CALL_CM_SET_OPTION,
	CALL_CM_BIND,
	CALL_CM_LISTEN,
	CALL_CM_RESOLVE_ADDRESS,
	CALL_CM_RESOLVE_ROUTE,
	CALL_CM_QUERY_ROUTE,
	CALL_CM_QP_ATTRIBUTES,
	CALL_CM_PREPARE_QP,
	CALL_CM_CONNECT,
	CALL_CM_ACCEPT,
	CALL_CM_REJECT,
	CALL_CM_ESTABLISH,
	CALL_CM_NOTIFY,
	CALL_CM_DISCONNECT,
};

// What a thread has done that others of its process may be waiting for.
enum stir {
	STIR_ACTED = 1,    // anything but polling in vain
	STIR_RELEASED = 2, // it has released a lock or the like that another is waiting for, or sent it a signal
};

// How a thread waits. Besides what is named here, its deadline, its descriptors or STIR_RELEASED end any wait.
enum wait_kind {
	WAIT_BLOCKED,
	WAIT_POLLING,  // until a completion, a write to its memory, or STIR_ACTED
	WAIT_TIMING,   // likewise, but it watches the clock too, and so may act with no news
	WAIT_SPINNING, // like WAIT_POLLING, but it makes no calls, and a timer has caught it
};

enum wake {
	WAKE_DEADLINE,
	WAKE_EARLY,
};

struct request_header {
	word call;
	picos now; // ibsim lets virtual time come this far before it acts
	word stirs;
};

struct reply_header {
	word error;
	picos now;
	picos cost; // of the call, on top of now
	word news;  // counts the completions of the process
	word stay_awake; // whether its next request and the reply to that may go by the mailboxes
};

enum box_state {
	BOX_UNUSED,  // the message comes on the socket
	BOX_AWAITED, // its reader is awake
	BOX_FULL,
};

struct mailbox {
	word state, count;
	word cpu; // on which its writer last ran. A reader that is on another need not yield to it
	word words[1021];
};

struct mailboxes {
	struct mailbox request, reply;
	word has_computed; // for long, with no call
};

#endif
