package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func zip(t *testing.T, content []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write(content); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAHistoryReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := ReadFile(sampleFile)
	if err != nil {
		t.Fatal(err)
	}
	windows := bytes.ReplaceAll(sample(t), []byte("\n"), []byte("\r\n"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows)
	for name, content := range map[string][]byte{
		"gzip":            zip(t, sample(t)),
		"gzip in parts":   slices.Concat(zip(t, sample(t)[:1000]), zip(t, sample(t)[1000:])),
		"byte-order mark": append([]byte("\ufeff"), windows...),
		"UTF-16":          utf16,
	} {
		path := filepath.Join(t.TempDir(), "history")
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: it reads differently: %v", name, err)
		}
		if header, ok := ReadHeader(path); !ok || header.Guarantee != want.Guarantee || !Ended(path) {
			t.Errorf("%s: the header is %+v, and Ended is %t", name, header, Ended(path))
		}
	}
}

func TestEveryCutOfAGzipIsCutShort(t *testing.T) {
	content := zip(t, []byte(header+end))
	for cut := len(gzipMagic); cut < len(content); cut++ {
		if _, err := Read(bytes.NewReader(content[:cut])); !errors.Is(err, ErrCutShort) || !strings.Contains(err.Error(), "gzip") {
			t.Errorf("after %d bytes: %v", cut, err)
		}
	}
}

func TestADamagedGzipIsDamaged(t *testing.T) {
	sound := zip(t, []byte(header+end))
	for part, at := range map[string]int{"method": 2, "first block": 10, "checksum": len(sound) - 8} {
		content := slices.Clone(sound)
		content[at] = ^content[at] | 0b110
		if _, err := Read(bytes.NewReader(content)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "gzip") {
			t.Errorf("%s: %v", part, err)
		}
	}
}

func TestAGzipIsReadUpToItsLimit(t *testing.T) {
	const size = 1 << 20
	content, padding := zip(t, []byte(header)), zip(t, append(bytes.Repeat([]byte(" "), size), '\n'))
	for seq := 2; seq < 2*MaxUnzipped/size; seq++ {
		content = slices.Concat(content, zip(t, fmt.Appendf(nil, `{"seq":%d,"gap":{}}`, seq)), padding)
	}
	visited := 0
	_, err := Stream(bytes.NewReader(content), func(Record) { visited++ })
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "limit of 128 MiB") || visited > MaxUnzipped/size+1 {
		t.Errorf("after %d records: %v", visited, err)
	}
}
