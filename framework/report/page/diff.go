package page

import "strconv"

// change is a field's name, its old value and its new one. A value is empty
// when the field is absent.
type change [3]string

// fields are the parts of an object that a reader cares about.
type fields []field

type field struct {
	name, value string
	// unremarkable is set for a value that is worth a mention only when it changes.
	unremarkable bool
}

func (f *fields) add(name, value string) {
	if value != "" {
		*f = append(*f, field{name: name, value: value})
	}
}

func (f *fields) addQuietly(name, value string) {
	*f = append(*f, field{name, value, true})
}

func (f *fields) count(name string, n int64) {
	*f = append(*f, field{name, strconv.FormatInt(n, 10), n == 0})
}

func (f *fields) flag(name string, on bool) {
	*f = append(*f, field{name, strconv.FormatBool(on), !on})
}

// diff returns the fields that changed or appeared, then those that went away.
func diff(before, now fields) []change {
	old := make(map[string]string, len(before))
	for _, f := range before {
		old[f.name] = f.value
	}
	var changes []change
	for _, f := range now {
		if was := old[f.name]; was != f.value && (was != "" || !f.unremarkable) {
			changes = append(changes, change{f.name, was, f.value})
		}
		delete(old, f.name)
	}
	for _, f := range before {
		if _, gone := old[f.name]; gone && !f.unremarkable {
			changes = append(changes, change{f.name, f.value, ""})
		}
	}
	return changes
}
