package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
)

// MaxLineSize is the longest line that Read accepts. The API server refuses
// objects of half this size.
const MaxLineSize = 4 << 20

// Why a file cannot be read whole. Read wraps one of them, with the line.
var (
	ErrCutShort    = errors.New("the history is cut short")
	ErrDamaged     = errors.New("the history is damaged")
	ErrNewerFormat = errors.New("the history is in a newer format")
)

// Writer writes a history as it happens, one line for each record. It is not
// safe for concurrent use.
type Writer struct {
	// History holds what has been written.
	History *History
	out     *json.Encoder
}

// NewWriter begins a history.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	w := &Writer{History: &History{}, out: json.NewEncoder(out)}
	return w, w.Write(Record{FormatVersion: FormatVersion, Header: &header})
}

// Write numbers and times a record, and appends it.
func (w *Writer) Write(r Record) error {
	r.Moment = Moment{Seq: w.History.Last.Seq + 1, Time: time.Now().UTC()}
	if r.Pod != nil {
		version := *r.Pod
		previous, ok := w.History.Pod(version.Metadata.Name).States.Last()
		if ok && equality.Semantic.DeepEqual(&previous.Spec, version.Spec) {
			version.Spec = nil
		}
		r.Pod = &version
	}
	if err := w.History.Add(r); err != nil {
		return err
	}
	return w.out.Encode(r)
}

// ReadFile reads the history in a file. See Read.
func ReadFile(path string) (*History, error) {
	file, err := os.Open(path)
	if err != nil {
		return &History{}, err
	}
	defer func() { _ = file.Close() }()
	return Read(file)
}

// Read reads a history. With an error it also returns the part it could read,
// which must never be judged a pass.
func Read(in io.Reader) (*History, error) {
	h := &History{}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxLineSize)
	lines.Split(splitKeepingNewline)
	for lines.Scan() {
		if err := h.addLine(lines.Bytes()); err != nil {
			return h, fmt.Errorf("line %d: %w", h.Last.Seq+1, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return h, fmt.Errorf("line %d: %w: the line is longer than the limit of %d MiB", h.Last.Seq+1, ErrDamaged, MaxLineSize>>20)
	case err != nil:
		return h, err
	case h.End == nil:
		return h, fmt.Errorf("line %d: %w: it has no end record", h.Last.Seq+1, ErrCutShort)
	}
	return h, nil
}

func (h *History) addLine(line []byte) error {
	if h.Last.Seq == 0 {
		if err := checkVersion(line); err != nil {
			return err
		}
	}
	var r Record
	err := json.Unmarshal(line, &r)
	if err != nil && !bytes.HasSuffix(line, []byte("\n")) {
		return fmt.Errorf("%w in the middle of a record", ErrCutShort)
	}
	if err == nil {
		err = h.Add(r)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// checkVersion reads the version alone, since a newer format may have changed
// everything else. It leaves a line that is not JSON for the caller to name.
func checkVersion(line []byte) error {
	var first struct {
		FormatVersion int `json:"formatVersion"`
	}
	parsed := json.Unmarshal(line, &first) == nil
	switch {
	case parsed && first.FormatVersion > FormatVersion:
		return fmt.Errorf("%w: version %d, and this podproof reads up to %d", ErrNewerFormat, first.FormatVersion, FormatVersion)
	case parsed && first.FormatVersion < 1:
		return fmt.Errorf("%w: it does not begin with a formatVersion", ErrDamaged)
	}
	return nil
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

// Ended reports whether the history being written to a file has its end record,
// without reading the rest.
func Ended(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	const longestEnd = 64 << 10
	if _, err := file.Seek(-longestEnd, io.SeekEnd); err != nil {
		_, _ = file.Seek(0, io.SeekStart) // The file is shorter than that.
	}
	tail, err := io.ReadAll(file)
	if err != nil {
		return false
	}
	tail = bytes.TrimSuffix(tail, []byte("\n"))
	var r struct{ End *End }
	return json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &r) == nil && r.End != nil
}
