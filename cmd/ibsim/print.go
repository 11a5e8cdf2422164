package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/ibsim/ibsim/scenarios/script"
)

// printReport writes to stdout, for people or as JSON.
func printReport(report fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Print(report)
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func printResult(out io.Writer, result *script.Result, asJSON bool) error {
	if asJSON {
		return result.WriteJSON(out)
	}
	_, err := fmt.Fprint(out, result)
	return err
}
