package history

import (
	"bufio"
	"bytes"
	"encoding/json"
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

func (g *grammar) parse(line []byte) (r Record, err error) {
	switch err = json.Unmarshal(line, &r); {
	case g.seq == 0 && r.FormatVersion > FormatVersion: // With or without an error: it may have changed everything else.
		return r, fmt.Errorf("%w: version %d, and this podproof reads up to %d", ErrNewerFormat, r.FormatVersion, FormatVersion)
	case err != nil && !g.ended && line[0] == '{' && !bytes.HasSuffix(line, []byte("\n")):
		return r, fmt.Errorf("%w in the middle of a record", ErrCutShort)
	case err == nil && g.seq == 0 && r.FormatVersion < 1:
		err = errors.New("it does not begin with a formatVersion")
	case err == nil:
		err = g.admit(r)
	}
	if err != nil {
		return r, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return r, nil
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
