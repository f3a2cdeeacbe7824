// Package usage marks the errors that are the user's to mend. They are found
// before a cluster is made, and have an exit code of their own.
package usage

import "errors"

type mistake struct{ error }

// Wrap marks err, if there is one.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return mistake{err}
}

// Is reports whether err is marked.
func Is(err error) bool { return errors.As(err, &mistake{}) }
