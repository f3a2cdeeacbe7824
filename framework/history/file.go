package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
)

// The limits of reading.
const (
	// MaxLineSize is the longest line. The API server refuses objects of half this size.
	MaxLineSize = 4 << 20
	// MaxRecords and MaxBytes are the most of a file that is kept in a History.
	// The longest spec writes less than a fiftieth of either.
	MaxRecords = 100_000
	MaxBytes   = 48 << 20
	// MaxUnzipped is the most that is read from a gzip, since a small file can hold gigabytes.
	MaxUnzipped = 128 << 20
)

// Why a file cannot be read whole. Read wraps one of them, with the line.
var (
	ErrCutShort    = errors.New("the history is cut short")
	ErrDamaged     = errors.New("the history is damaged")
	ErrNewerFormat = errors.New("the history is in a newer format")
	ErrTooLarge    = errors.New("the history is too large to keep in memory")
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

// Read reads a history, plain or in gzip. With an error it also returns the part
// it could read, which must never be judged a pass.
func Read(in io.Reader) (*History, error) {
	return Stream(in, func(Record) {})
}

// Stream is Read, and also gives visit every record as it is read, those past
// MaxRecords and MaxBytes included. ErrTooLarge means that visit got the whole
// of a sound history, of which only the header is returned.
func Stream(in io.Reader, visit func(Record)) (*History, error) {
	var g grammar
	h, total, exceededAt := &History{}, 0, 0
	lines := newScanner(in)
	for lines.Scan() {
		r, err := g.parse(lines.Bytes())
		if err != nil {
			// A failed read leaves half a line, which is not the file's fault.
			return h, fmt.Errorf("line %d: %w", g.seq+1, cmp.Or(lines.Err(), err))
		}
		visit(r)
		switch total += len(lines.Bytes()); {
		case r.Seq <= MaxRecords && total <= MaxBytes:
			_ = h.Add(r) // parse has checked all that Add does.
		case exceededAt == 0:
			h, exceededAt = &History{Header: h.Header}, r.Seq
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return h, fmt.Errorf("line %d: %w: the line is longer than the limit of %d MiB", g.seq+1, ErrDamaged, MaxLineSize>>20)
	case err != nil:
		return h, fmt.Errorf("line %d: %w", g.seq+1, err)
	case !g.ended:
		return h, fmt.Errorf("line %d: %w: it has no end record", g.seq+1, ErrCutShort)
	case exceededAt > 0:
		return h, fmt.Errorf("line %d: %w: the limit is %d records and %d MiB", exceededAt, ErrTooLarge, MaxRecords, MaxBytes>>20)
	}
	return h, nil
}

// Ended reports whether the history being written to a file has its end record.
func Ended(path string) bool {
	return peek(path, math.MaxInt).End != nil
}

// ReadHeader returns the header of the history being written to a file, once it is there.
func ReadHeader(path string) (Header, bool) {
	if header := peek(path, 1).Header; header != nil {
		return *header, true
	}
	return Header{}, false
}

// peek decodes one line of a file: that of a number, or the last if there are
// fewer. The record is empty if the line is not whole.
func peek(path string, number int) Record {
	file, err := os.Open(path)
	if err != nil {
		return Record{}
	}
	defer func() { _ = file.Close() }()
	var line []byte
	for lines := newScanner(file); number > 0 && lines.Scan(); number-- {
		line = append(line[:0], lines.Bytes()...)
	}
	r, err := decode(line)
	if err != nil {
		return Record{}
	}
	return r
}
