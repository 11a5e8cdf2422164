package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
)

// A record starts with a mark, so that a reader finds the next one after a torn or damaged
// one. So nothing is ever cut off a file: a writer just goes on behind what it finds.
const (
	recordMark     = "\xf5IBR"
	recordHeader   = len(recordMark) + 8
	maxRecordBytes = 16 << 20
)

func frame(payload []byte) []byte {
	header := binary.LittleEndian.AppendUint32([]byte(recordMark), uint32(len(payload)))
	return slices.Concat(binary.LittleEndian.AppendUint32(header, crc32.ChecksumIEEE(payload)), payload)
}

// scanRecords calls fn with each whole record, and the offset of its payload.
func scanRecords(r io.Reader, fn func(offset int64, payload []byte) error) error {
	var consumed int64
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), 2*maxRecordBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, payload := nextRecord(data, atEOF)
		consumed += int64(advance)
		return advance, payload, nil
	})
	for scanner.Scan() {
		if err := fn(consumed-int64(len(scanner.Bytes())), scanner.Bytes()); err != nil {
			return err
		}
	}
	return scanner.Err()
}

func nextRecord(data []byte, atEOF bool) (advance int, payload []byte) {
	for start := 0; ; start++ {
		next := bytes.Index(data[start:], []byte(recordMark))
		if next < 0 {
			return max(start, len(data)-len(recordMark)), nil
		}
		start += next
		record := data[start:]
		if len(record) < recordHeader {
			return start, nil
		}
		size, sum := int(binary.LittleEndian.Uint32(record[4:])), binary.LittleEndian.Uint32(record[8:])
		switch body := record[recordHeader:]; {
		case size <= 0 || size > maxRecordBytes:
		case size > len(body) && !atEOF:
			return start, nil
		case size <= len(body) && crc32.ChecksumIEEE(body[:size]) == sum:
			return start + recordHeader + size, body[:size]
		}
	}
}
