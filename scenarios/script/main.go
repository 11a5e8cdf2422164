package script

import (
	"errors"
	"fmt"
	"os"

	"github.com/ibsim/ibsim/internal/worker"
)

// Main is the body of a scenario file's main function, and does not return.
//
// Under ibsim run, it plays what the command line asks for. Started in any other way,
// it plays the scenario once, with its defaults and seed 1.
func Main(s Scenario) {
	var err error
	passed := true
	if parent, isWorker := worker.Parent(); isWorker {
		err = workFor(parent, s)
	} else {
		passed, err = playAlone(s)
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case !passed:
		os.Exit(1)
	}
	os.Exit(0)
}

func playAlone(s Scenario) (passed bool, err error) {
	if len(os.Args) > 1 {
		return false, errors.New("this scenario takes its arguments through ibsim run")
	}
	result, err := Execute(s, Options{Seed: 1})
	if err != nil {
		return false, err
	}
	_, err = fmt.Print(result)
	return result.Passed, err
}
