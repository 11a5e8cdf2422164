package hunt

import "github.com/ibsim/ibsim/scenarios/script"

// hang is an ErrHung in the watchdog's words, which start with "hung" and say where the code stands.
type hang string

func (h hang) Error() string { return string(h) }

func (hang) Unwrap() error { return ErrHung }

// HangOf returns the error that a Player gives for a run that has hung, and nil for any other. The result may be nil.
func HangOf(result *script.Result) error {
	if result == nil || result.Outcome != script.Hung {
		return nil
	}
	return hang(result.Checks[0].Detail)
}
