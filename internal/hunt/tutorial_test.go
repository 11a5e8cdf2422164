package hunt

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTutorial(t *testing.T) {
	const dir = "../../testdata/tutorial/"
	if output, err := exec.Command("go", "test", dir).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	source := read(dir+"window.go") + read(dir+"window_test.go") + read(dir+"../scenarios/calls.go") + read("../../cmd/ibsim/internal/workers/starter/main.go")
	guides := read("../../docs/guides/tutorial.md") + read("../../docs/guides/protocol-developer.md")
	for _, excerpt := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(guides, -1) {
		if !strings.Contains(source, excerpt[1]) {
			t.Errorf("a guide shows code that the files lack:\n%s", excerpt[1])
		}
	}
}
