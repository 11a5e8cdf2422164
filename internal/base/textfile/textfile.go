// Package textfile reads the text files that users hand in.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxBytes is the limit of a file's size.
const MaxBytes = 256 << 20

// Read returns a file's text: UTF-8, or whatever its byte order mark says.
func Read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // nothing was written
	tooBig := fmt.Errorf("%s: the file is over the limit of 256 MiB", path)
	var text bytes.Buffer
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return "", tooBig
	} else if err == nil {
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	limited := &io.LimitedReader{R: f, N: MaxBytes + 1} // a pipe tells no size
	_, err = text.ReadFrom(limited)
	if limited.N == 0 {
		return "", tooBig
	}
	return Decode(text.String()), err
}

// Decode returns the text of a file's bytes, with U+FFFD in place of what is no character. It does without
// golang.org/x/text, so that a scenario which reads a topology builds with no network.
func Decode(text string) string {
	switch {
	case strings.HasPrefix(text, "\xff\xfe"):
		return decodeUTF16([]byte(text[2:]), binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"):
		return decodeUTF16([]byte(text[2:]), binary.BigEndian)
	case utf8.ValidString(text):
		return strings.TrimPrefix(text, "\ufeff")
	default:
		return strings.TrimPrefix(string([]rune(text)), "\ufeff")
	}
}

func decodeUTF16(raw []byte, order binary.ByteOrder) string {
	units := make([]uint16, 0, len(raw)/2+1)
	for ; len(raw) >= 2; raw = raw[2:] {
		units = append(units, order.Uint16(raw))
	}
	if len(raw) > 0 {
		units = append(units, utf8.RuneError)
	}
	return string(utf16.Decode(units))
}
