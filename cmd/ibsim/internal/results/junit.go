package results

import (
	"encoding/xml"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wholefile"
)

// JUnitStatus is the element by which a case says that it did not pass.
type JUnitStatus string

// The statuses of a test case.
const (
	JUnitPassed  JUnitStatus = ""
	JUnitFailure JUnitStatus = "failure"
	JUnitError   JUnitStatus = "error"
	JUnitSkipped JUnitStatus = "skipped"
)

// JUnitCase is one test.
type JUnitCase struct {
	Name   string
	Took   time.Duration
	Status JUnitStatus
	// Type, Message and Detail say why it did not pass: in a word, in a line and in full.
	Type, Message, Detail string
	Output                string
}

const suiteName = "ibsim"

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite struct {
		junitCounts
		Skipped int        `xml:"skipped,attr"`
		Cases   []testCase `xml:"testcase"`
	} `xml:"testsuite"`
}

type testCase struct {
	Class   string `xml:"classname,attr"`
	Name    string `xml:"name,attr"`
	Time    string `xml:"time,attr"`
	Problem *junitProblem
	Output  string `xml:"system-out,omitempty"`
}

type junitProblem struct {
	XMLName xml.Name
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// WriteJUnit replaces the file at path, if CheckJUnitPath allows that.
func WriteJUnit(path string, cases []JUnitCase) error {
	var (
		r     junitReport
		took  time.Duration
		count = map[JUnitStatus]int{}
	)
	for _, c := range cases {
		element := testCase{Class: suiteName, Name: phrase.Visible(c.Name), Time: seconds(c.Took), Output: phrase.Visible(c.Output)}
		if c.Status != JUnitPassed {
			element.Problem = &junitProblem{xml.Name{Local: string(c.Status)}, c.Type, phrase.Visible(c.Message), phrase.Visible(c.Detail)}
		}
		r.Suite.Cases = append(r.Suite.Cases, element)
		took += c.Took
		count[c.Status]++
	}
	r.junitCounts = junitCounts{suiteName, len(cases), count[JUnitFailure], count[JUnitError], seconds(took)}
	r.Suite.junitCounts, r.Suite.Skipped = r.junitCounts, count[JUnitSkipped]
	text, err := xml.MarshalIndent(r, "", "  ")
	err = errors.Join(err, CheckJUnitPath(path))
	if err != nil {
		return err
	}
	return wholefile.Write(path, []byte(xml.Header+string(text)+"\n"))
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }

// CheckJUnitPath refuses a file that holds anything but an earlier report. That also
// guards the inputs of a scenario that fails to load, which nobody can list.
func CheckJUnitPath(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	for tokens := xml.NewDecoder(file); ; {
		token, err := tokens.Token()
		root, isElement := token.(xml.StartElement)
		text, _ := token.(xml.CharData)
		switch {
		case isElement && strings.HasPrefix(root.Name.Local, "testsuite"):
			return nil
		case isElement, err != nil, strings.TrimSpace(string(text)) != "":
			return errors.New("that would overwrite a file that is no JUnit report")
		}
	}
}
