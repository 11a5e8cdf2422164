package main

import (
	"encoding/json"
	"fmt"
	"os"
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
