// Package mask keeps the values of a user's Secrets out of all that podproof writes.
package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Values maps each text to hide to the name that stands in its place. The nil one hides nothing.
type Values map[string]string

// Text returns text with the values replaced.
func (v Values) Text(text string) string { return v.replacer().Replace(text) }

// replacer tries the longest first, since one value may begin with another.
func (v Values) replacer() *strings.Replacer {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		pairs = append(pairs, value, "["+v[value]+"]")
	}
	return strings.NewReplacer(pairs...)
}

// JSON returns a JSON document with the values replaced in each string at or below one of some keys.
func (v Values) JSON(document []byte, keys ...string) ([]byte, error) {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	replacer := v.replacer()
	var walk func(node any, hidden bool) any
	walk = func(node any, hidden bool) any {
		switch node := node.(type) {
		case string:
			if hidden {
				return replacer.Replace(node)
			}
		case []any:
			for i := range node {
				node[i] = walk(node[i], hidden)
			}
		case map[string]any:
			for key := range node {
				node[key] = walk(node[key], hidden || slices.Contains(keys, key))
			}
		}
		return node
	}
	return json.Marshal(walk(root, false))
}

// Writer returns a writer that replaces the values. It holds back a line until that is whole.
func (v Values) Writer(out io.Writer) io.Writer {
	if len(v) == 0 {
		return out
	}
	return &writer{out: out, replacer: v.replacer()}
}

type writer struct {
	out      io.Writer
	replacer *strings.Replacer

	mu   sync.Mutex
	held []byte
}

func (w *writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, data...)
	whole := bytes.LastIndexByte(w.held, '\n') + 1
	_, err := io.WriteString(w.out, w.replacer.Replace(string(w.held[:whole])))
	w.held = w.held[whole:]
	return len(data), err
}
