// Package relevant has the stored map from the kubelet's files to the specs that exercise them best.
// A sample of mutations writes a new one; docs/guides/contributing.md has the command.
package relevant

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
)

// stored has a line for each file: its path, a colon, and specs with commas between them.
//
//go:embed map.txt
var stored string

// Map returns the specs of each file, as a guarantee's ID and a spec's name.
func Map() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(stored) {
		file, specs, _ := strings.Cut(strings.TrimSpace(line), ": ")
		all[file] = strings.Split(specs, ", ")
	}
	return all
}

// Specs returns those of some files, and the files that the map lacks.
func Specs(files []string) (specs, unmapped []string) {
	all := Map()
	for _, file := range files {
		if specs = append(specs, all[file]...); all[file] == nil {
			unmapped = append(unmapped, file)
		}
	}
	return specs, unmapped
}

// Format returns a map as it is stored.
func Format(all map[string][]string) string {
	var text strings.Builder
	for _, file := range slices.Sorted(maps.Keys(all)) {
		text.WriteString(file + ": " + strings.Join(slices.Sorted(slices.Values(all[file])), ", ") + "\n")
	}
	return text.String()
}
