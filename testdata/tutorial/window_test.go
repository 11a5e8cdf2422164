package main

import (
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/scripttest"
)

func TestSurvivesFaults(t *testing.T) {
	scripttest.Hunt(t, scenario, script.Options{Seed: 1}, 1000)
}
