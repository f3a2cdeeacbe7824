// Package page writes report.html: a run's verdict, and a timeline of each
// history, in one file that needs no network. It needs no cluster.
//
// The verdict and the findings are HTML, and can be read with scripts off. Each
// timeline is JSON that the page's script parses and draws when it is opened.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"os"

	"github.com/podproof/podproof/framework/report"
)

//go:embed assets
var assets embed.FS

// document is what the template is given.
type document struct {
	Policy    string
	Style     template.CSS
	Script    template.JS
	Verdict   verdict
	Sections  []section
	Histories map[string]*historyView
}

// Write writes the page for a report to file. The paths of histories are
// relative to historyRoot unless they are absolute. A history that is missing
// or damaged is named as such on the page, and is not an error.
func Write(file string, rep *report.Report, historyRoot string) error {
	style, script := concatenate("assets/*.css"), concatenate("assets/*.js")
	histories := readHistories(rep, historyRoot)
	var entries []entry
	for _, e := range rep.Guarantees {
		entries = append(entries, newEntry(e, rep, histories))
	}
	var out bytes.Buffer
	err := template.Must(template.ParseFS(assets, "assets/*.html")).ExecuteTemplate(&out, "page.html", document{
		Policy: policy(style, script), Style: template.CSS(style), Script: template.JS(script),
		Verdict: newVerdict(rep, entries), Sections: sections(entries), Histories: histories,
	})
	if err != nil {
		return fmt.Errorf("rendering %s: %w", file, err)
	}
	return os.WriteFile(file, out.Bytes(), 0o644)
}

// concatenate joins assets. They are in the program, so reading them cannot fail.
func concatenate(pattern string) string {
	var all []byte
	names, _ := fs.Glob(assets, pattern)
	for _, name := range names {
		content, _ := assets.ReadFile(name)
		all = append(all, content...)
	}
	// A browser hashes the text after it has turned CRLF into LF.
	return string(bytes.ReplaceAll(all, []byte("\r\n"), []byte("\n")))
}

// policy lets the page load nothing, run only its own script and style, and
// turn no string into markup.
func policy(style, script string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
		"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
}
