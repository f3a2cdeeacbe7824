package history

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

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
