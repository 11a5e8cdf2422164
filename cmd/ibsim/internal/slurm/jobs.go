package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/figures"
)

// A jobSet is all the jobs of one run.
type jobSet struct {
	client
	Dir  string // absolute
	name string
}

func newJobName() string { return "ibsim-" + strings.ToLower(rand.Text()[:12]) }

// A slot is a place in an array: the job's id and the index.
type slot struct{ job, index int }

// A queueEntry is what squeue says of a slot.
type queueEntry struct {
	pending bool
	reason  string
}

// filter selects the set's jobs, for squeue and scancel alike.
func (j jobSet) filter() []string {
	return []string{"--name=" + j.name, "--user=" + strconv.Itoa(os.Getuid())}
}

// queue returns the slots that have not yet ended, in hidden partitions too.
func (j jobSet) queue(ctx context.Context) (map[slot]queueEntry, error) {
	out, _, err := j.run(ctx, "squeue", append(j.filter(), "--all", "--array", "--noheader", "--format=%F %K %T %r")...)
	if err != nil {
		return nil, err
	}
	queue := map[slot]queueEntry{}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "CLUSTER:" {
			continue
		}
		var s slot
		// To pass over a line would be to take a living task for lost.
		if _, err := fmt.Sscanf(line, "%d %d ", &s.job, &s.index); err != nil || len(fields) < 3 {
			return nil, fmt.Errorf("cannot read squeue's line %q", strings.TrimSpace(line))
		}
		queue[s] = queueEntry{pending: fields[2] == "PENDING", reason: strings.Join(fields[3:], " ")}
	}
	return queue, nil
}

// cancel ends the jobs, waits until they have left the queue, and forgets them.
func (j jobSet) cancel(ctx context.Context, note func(string)) error {
	limited, stop := context.WithTimeout(ctx, pace.cancel)
	defer stop()
	var trouble error
	for began, told := time.Now(), false; ; {
		// Repeated, for one may fail, or a submission may have been under way.
		_, _, scancelErr := j.run(limited, "scancel", j.filter()...)
		queue, squeueErr := j.queue(limited)
		if squeueErr == nil && len(queue) == 0 {
			return j.forget()
		}
		if limited.Err() == nil {
			trouble = cmp.Or(scancelErr, squeueErr, fmt.Errorf("%s still in the queue", figures.Count(len(queue), "task")))
		}
		if !told {
			note("waiting for the cancelled Slurm jobs " + j.name + " to end")
			told = true
		}
		if err := pause(limited, began); err != nil {
			return preferInterrupt(ctx, fmt.Errorf("jobs may be left; end them with \"scancel --name=%s\": %w", j.name, cmp.Or(trouble, err)))
		}
	}
}
