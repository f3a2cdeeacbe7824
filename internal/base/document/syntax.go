package document

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// withLine returns the text of an error from parseYAML. The library gives no line
// for an error on the first, a bad character or an unknown anchor, and then it
// is the line with which the error first shows.
func withLine(err error, content []byte) string {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(text, "line ") {
		return text
	}
	lines := slices.Collect(bytes.Lines(content))
	line := sort.Search(len(lines), func(count int) bool {
		_, partErr := parseYAML(slices.Concat(lines[:count]...))
		return partErr != nil && partErr.Error() == err.Error()
	})
	return fmt.Sprintf("line %d: %s", line, text)
}

// suspectLine names a common cause of YAML errors that their messages hide.
func suspectLine(content []byte) error {
	number, likeJSON := 0, bytes.HasSuffix(bytes.TrimSpace(content), []byte("}"))
	for line := range bytes.Lines(content) {
		number++
		switch code, _, _ := bytes.Cut(line, []byte("#")); {
		case !utf8.Valid(line) || slices.Contains(line, 0):
			return fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", number)
		case bytes.HasPrefix(code, []byte("```")):
			return fmt.Errorf("line %d is a Markdown fence; keep only the YAML", number)
		case likeJSON && bytes.HasPrefix(bytes.TrimSpace(code), []byte("//")):
			return fmt.Errorf("line %d is a comment, which JSON cannot have", number)
		case bytes.HasPrefix(bytes.TrimLeft(code, " "), []byte("\t")):
			return fmt.Errorf("line %d is indented with a tab; use spaces", number)
		case bytes.Contains(code, []byte("\u00a0")):
			return fmt.Errorf("line %d has a no-break space; use a plain one", number)
		}
	}
	return nil
}
