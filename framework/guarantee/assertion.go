package guarantee

import "strings"

// The cases of Tried that a scenario's own steps assert have one of these names, and then their number among those.
const (
	ExpectCase = "expect "
	ExecCase   = "exec "
)

// IsAssertion reports whether a case of Tried is one that its scenario asserts.
func IsAssertion(name string) bool {
	return strings.HasPrefix(name, ExpectCase) || strings.HasPrefix(name, ExecCase)
}
