// Package rates names the metrics that only a sweep has, over many runs. No scenario may take these names.
package rates

import "slices"

// The rates.
const (
	RunFailure     = "run_failure_rate"     // runs that did not pass, of all
	MessageFailure = "message_failure_rate" // sends that completed in error, of those posted
	MessageLoss    = "message_loss_rate"    // messages that were not delivered, of those posted
)

// All lists them.
func All() []string { return []string{RunFailure, MessageFailure, MessageLoss} }

// Has reports whether a metric is one of them.
func Has(metric string) bool { return slices.Contains(All(), metric) }
