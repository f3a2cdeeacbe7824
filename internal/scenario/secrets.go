package scenario

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/base/mask"
)

// shortestSecret is the shortest text that is masked. A shorter one would be found in any log.
const shortestSecret = 4

// findSecrets sets Secrets, and gives notice of the values that cannot be hidden.
func (in *Input) findSecrets() {
	if in.Secrets != nil {
		return
	}
	in.Secrets = mask.Values{}
	public, services := in.publicWords(), in.serviceNames()
	hides := func(text string) bool {
		return len(text) >= shortestSecret && utf8.ValidString(text) && !strings.Contains(public, text)
	}
	for _, o := range slices.Concat(in.AllObjects(), in.patched) {
		secret, is := o.Manifest.(*v1.Secret)
		if !is {
			continue
		}
		values := map[string]string{}
		for key, value := range secret.Data {
			values[key] = string(value)
		}
		maps.Copy(values, secret.StringData)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value := strings.TrimSpace(values[key])
			if value != "" && utf8.ValidString(value) && !hides(value) {
				in.notice("The key %q of %s is not masked: its value has under %d characters, or is a name or a common word.", key, o, shortestSecret)
				continue
			}
			for _, form := range slices.DeleteFunc(formsOf(values[key], services), func(form string) bool { return !hides(form) }) {
				in.Secrets[form] = "Secret " + o.GetName() + "/" + key
			}
		}
	}
}

// publicWords holds the names that histories must have as they are.
func (in *Input) publicWords() string {
	words := []string{"true false True False"}
	for _, o := range in.AllObjects() {
		words = append(words, o.GetName())
		for _, c := range o.Containers() {
			words = append(words, c.Name, c.Image)
		}
	}
	return strings.Join(words, "\x00")
}

// shortestPart is the shortest line of a longer value that is masked by itself.
const shortestPart = 8

// formsOf returns the ways in which programs print a value. Logs have it line by line, and Into changes the names of Services in it.
func formsOf(value string, services *regexp.Regexp) []string {
	trimmed := strings.TrimSpace(value)
	quoted, _ := json.Marshal(trimmed) // It is a string.
	forms := []string{trimmed, base64.StdEncoding.EncodeToString([]byte(value)), string(quoted[1 : len(quoted)-1]), url.QueryEscape(trimmed)}
	for line := range strings.Lines(trimmed) {
		for _, part := range append(services.Split(line, -1), line) {
			if part = strings.TrimSpace(part); len(part) >= shortestPart {
				forms = append(forms, part)
			}
		}
	}
	if address, err := url.Parse(trimmed); err == nil {
		password, _ := address.User.Password()
		forms = append(forms, password)
	}
	return forms
}
