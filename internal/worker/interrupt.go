package worker

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Patience is how long an interrupted run may take to come to its end.
const Patience = 3 * time.Second

// Interrupt returns a channel that Ctrl-C or SIGTERM closes. The process ends Patience later,
// so that a scenario which never waits does not outlive ibsim.
func Interrupt() <-chan struct{} {
	// Both may come, from the terminal and from ibsim, so the handler stays.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		time.Sleep(Patience)
		os.Exit(1)
	})
	return ctx.Done()
}
