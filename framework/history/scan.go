package history

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newScanner splits a history into lines, however it was saved.
func newScanner(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(unzip(in), unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), MaxLineSize)
	lines.Split(splitKeepingNewline)
	return lines
}

func splitKeepingNewline(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

const gzipMagic = "\x1f\x8b"

// unzip returns what a gzip stream holds, and any other stream as it is.
func unzip(in io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(in, 64<<10)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) != gzipMagic {
		return buffered
	}
	zipped, err := gzip.NewReader(buffered)
	return &unzipper{zipped: zipped, err: err}
}

// unzipper stops at MaxUnzipped, and turns gzip's errors into this package's.
type unzipper struct {
	zipped io.Reader
	size   int
	err    error
}

func (u *unzipper) Read(into []byte) (n int, err error) {
	if u.err == nil {
		n, u.err = u.zipped.Read(into)
	}
	switch u.size += n; {
	case u.size > MaxUnzipped:
		return 0, fmt.Errorf("%w: its gzip holds more than the limit of %d MiB; unzip it first", ErrDamaged, MaxUnzipped>>20)
	case errors.Is(u.err, io.ErrUnexpectedEOF):
		return n, fmt.Errorf("%w: its gzip ends early", ErrCutShort)
	case errors.Is(u.err, gzip.ErrHeader), errors.Is(u.err, gzip.ErrChecksum), errors.As(u.err, new(flate.CorruptInputError)):
		return n, fmt.Errorf("%w: its gzip does not unpack: %w", ErrDamaged, u.err)
	}
	return n, u.err
}
