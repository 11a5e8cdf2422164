package netfile

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var usualTexts = []string{
	"[2]\t\"H-1c34da0300608860\"[1](1c34da0300608860) \t\t# \"host HCA-2\" lid 469 4xHDR",
	"[1](c42a10300206dd6) \t\"S-0c42a10300528086\"[1]",
	"Switch\t41 \"S-1c34da0300728966\"\t\t# \"leaf\" enhanced port 0 lid 1601 lmc 0",
	`Ca 1 "host"`,
	"switchguid=0x1c34da0300728966(1c34da0300728966)",
	"devid=0xd2f0",
	" lid 87 4xFDR10",
	" lid 2178 lmc 0 ",
}

// checkUsual compares the usual readers with the regular expressions, and counts those that took the text.
func checkUsual(t *testing.T, text string) (taken int) {
	agree := func(got, want any) {
		t.Helper()
		taken++
		if got != want {
			t.Errorf("in %q found %q, want %q", text, got, want)
		}
	}
	if got, found := usualPortLine(text); found {
		want, _ := new(netReader).cutAnyPortLine(text)
		agree(got, want)
	}
	if got, found := usualHeader(text); found {
		want, _ := anyHeader(text)
		agree(got, want)
	}
	if key, value, found := usualSetting(text); found {
		agree([3]string{key, "=", value}, [3]string(settingRE.FindStringSubmatch(text)[1:]))
	}
	if width, speed, found := usualRate(text); found {
		m := rateRE.FindStringSubmatch(text)
		agree([3]any{true, width, speed}, [3]any{m[1] != "", m[2], m[3]})
	}
	if lid, lmc, found := usualAddress(text); found {
		agree([2]string{lid, lmc}, [2]string{ownLID.FindStringSubmatch(text)[1], ownLMC.FindStringSubmatch(text)[1]})
	}
	return taken
}

func TestTheUsualReadersAgreeWithTheRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	splinters := strings.Split("| |\t|[|]|(|)|\"|#|x|0|7|f|=|+|_|?|\xff|[ext 1]|lid ", "|")
	for _, usual := range usualTexts {
		if checkUsual(t, usual) != 1 {
			t.Errorf("%q is not taken for usual", usual)
		}
		for range 3000 {
			text := usual
			for range 1 + random.IntN(2) {
				at := random.IntN(len(text))
				text = text[:at] + splinters[random.IntN(len(splinters))] + text[at+random.IntN(2):]
			}
			checkUsual(t, text)
		}
	}
}
