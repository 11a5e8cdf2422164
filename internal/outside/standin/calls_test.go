package standin

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func TestBothSidesListTheSameCalls(t *testing.T) {
	names := func(path, start, pattern string) (found []string) {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		_, list, _ := strings.Cut(string(text), start)
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(list[:strings.IndexAny(list, ")}")], -1) {
			found = append(found, strings.ToLower(strings.ReplaceAll(m[1], "_", "")))
		}
		return found
	}
	inC, inGo := names("c/calls.h", "enum call {", `(?m)^\tCALL_(\w+)`), names("calls.go", "for the device.\nconst (", `(?m)^\t(\w+)`)
	if len(inC) == 0 || !slices.Equal(inC, inGo) {
		t.Errorf("C has\n%v\nand Go\n%v", inC, inGo)
	}
}
