package chart

import (
	"bytes"
	"image"
	"image/png"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// poppler runs one of its tools on a chart's PDF.
func poppler(t *testing.T, c *Chart, tool string, args ...string) []byte {
	t.Helper()
	testkit.NeedPrograms(t, tool)
	cmd := exec.Command(tool, args...)
	cmd.Stdin = bytes.NewReader(must(c.PDF()))
	return must(cmd.Output())
}

func TestTextStaysText(t *testing.T) {
	const name, shown = "</text><script>=1+1 $x$ & (\\ µΩ≥\x00\n\xff\u202e日", `</text><script>=1+1 $x$ & (\ µΩ≥\x00\n\ufffd\u202e\u65e5`
	c := curveOf(0, 1)
	c.Title, c.Series[0].Name, c.X.Label, c.Heading, c.Wide = name, name, name, name, true
	if texts := strings.Join(read(t, c).texts, "\n"); strings.Count(texts, shown) != 3 {
		t.Errorf("the SVG reads\n%s", texts)
	}
	if text := string(poppler(t, c, "pdftotext", "-", "-")); strings.Count(text, shown) != 3 {
		t.Errorf("the PDF reads\n%s", text)
	}
	if fonts := poppler(t, c, "pdffonts", "-"); !regexp.MustCompile(`-\n\S+ +CID TrueType +Identity-H +yes .*\n$`).Match(fonts) {
		t.Errorf("want one font, embedded:\n%s", fonts)
	}
}

func TestFormatsAgree(t *testing.T) {
	c := curveOf(0, 3, 1, nan, 2, 1)
	d := read(t, c)
	check := func(format string, picture image.Image) {
		const perPoint = 300.0 / 72
		if width := picture.Bounds().Dx(); width != 1050 {
			t.Errorf("3.5 inches of %s are %d dots", format, width)
		}
		for _, m := range d.markers() {
			if r, g, b, _ := picture.At(int(m.x*perPoint), int((d.size.y-m.y)*perPoint)).RGBA(); r>>8 != 0 || g>>8 != 0x72 || b>>8 != 0xB2 {
				t.Errorf("the %s has no marker at %v", format, m)
			}
		}
	}
	encoded := must(c.PNG())
	if len(d.markers()) != 2 || !bytes.Contains(encoded, []byte("pHYs\x00\x00\x2e\x23\x00\x00\x2e\x23\x01")) { // 11,811 dots a metre
		t.Errorf("%d markers, or no resolution in the PNG", len(d.markers()))
	}
	if !bytes.Equal(must(c.PDF()), must(c.PDF())) {
		t.Error("two PDFs of one chart differ")
	}
	check("PNG", must(png.Decode(bytes.NewReader(encoded))))
	check("PDF", must(png.Decode(bytes.NewReader(poppler(t, c, "pdftoppm", "-r", "300", "-png", "-")))))
}
