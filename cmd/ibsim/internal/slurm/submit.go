package slurm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// queueFull matches the refusals that go away as jobs end: the limits of an
	// association or QOS on submitted jobs, and the controller's MaxJobCount.
	queueFull = regexp.MustCompile(`(?i)(Max|Grp)SubmitJob|Resource temporarily unavailable`)
	jobID     = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)
)

// submitWaiting submits as many waiting tasks as the limits allow. A site's limit on
// submitted jobs cannot be asked for, so r.capacity feels for it from both sides.
func (r *run) submitWaiting(ctx context.Context) error {
	slices.Sort(r.waiting)
	if len(r.waiting) > 0 && r.capacity < r.Tasks {
		r.capacity += r.capacity/8 + 1
	}
	for tasks := r.nextArray(); len(tasks) > 0; tasks = r.nextArray() {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := r.submit(ctx, tasks)
		switch {
		case err == nil:
			r.waiting = r.waiting[len(tasks):]
		case !queueFull.MatchString(err.Error()) || time.Since(r.lastQueued) > pace.outage:
			return err
		default:
			r.capacity = len(r.queued) + len(tasks)/2
			r.noteOnce("the cluster limits submitted jobs, so tasks will be submitted as there is room", indent(err.Error()))
		}
	}
	return nil
}

// nextArray returns the first waiting tasks, as many as may be submitted now in one array.
func (r *run) nextArray() []int {
	n := 0
	for n < min(len(r.waiting), r.capacity-len(r.queued)) && r.waiting[n]-r.waiting[0] < r.arraySize {
		n++
	}
	// Slurm throttles each array by itself, so one waits until its whole share is free.
	if r.Parallel > 0 && len(r.queued)+min(n, r.Parallel) > r.Parallel {
		return nil
	}
	return r.waiting[:n]
}

// submit submits some ascending tasks as one array.
func (r *run) submit(ctx context.Context, tasks []int) error {
	offset := 0 // where it can be, a task's index is its number
	if tasks[len(tasks)-1] >= r.arraySize {
		offset = tasks[0]
	}
	indices := ranges(tasks, offset)
	if r.Parallel > 0 {
		indices += "%" + strconv.Itoa(r.Parallel)
	}
	script := filepath.Join(r.jobs.Dir, "task.sh")
	if err := os.WriteFile(script, []byte(r.script), 0o666); err != nil {
		return err
	}
	// An option that lacks its value takes the next word. If that is --parsable,
	// no id comes, and the job, which still has its name, is cancelled.
	args := slices.Concat(r.Options, []string{"--parsable", "--job-name=" + r.jobs.name, "--array=" + indices},
		logOptions(r.jobs.Dir), []string{script, strconv.Itoa(offset)})
	graceful, stop := outlast(ctx, pace.sbatchGrace)
	defer stop()
	out, warnings, err := r.jobs.run(graceful, "sbatch", args...)
	if err != nil {
		return err
	}
	if warnings != "" {
		r.noteOnce(warnings, "")
	}
	match := jobID.FindStringSubmatch(out)
	if match == nil {
		return fmt.Errorf("sbatch gave no plain job id; does an option lack its value?%s", indent(strings.TrimSpace(out)))
	}
	job, _ := strconv.Atoi(match[1])
	for _, task := range tasks {
		r.queued[task] = slot{job, task - offset}
		r.attempts[task]++
	}
	r.lastQueued = time.Now()
	r.Note(fmt.Sprintf("submitted %s as Slurm job %d", nameTasks(tasks), job))
	return nil
}

// outlast returns a context that ends some time after ctx. A request that is
// cut short might reach the controller only after the scancel meant to undo it.
func outlast(ctx context.Context, grace time.Duration) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { stop(); cancel() }
}

// ranges writes ascending numbers, less an offset, as in 0-3,7.
func ranges(numbers []int, offset int) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := strconv.Itoa(numbers[first] - offset)
		if last > first {
			part += "-" + strconv.Itoa(numbers[last]-offset)
		}
		parts = append(parts, part)
		first = last + 1
	}
	return strings.Join(parts, ",")
}

func nameTasks(tasks []int) string {
	if len(tasks) == 1 {
		return "task " + ranges(tasks, 0)
	}
	return "tasks " + ranges(tasks, 0)
}
