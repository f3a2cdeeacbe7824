package run

import (
	"context"
	"fmt"
)

// UnlessSignalled returns what read does, or fails as soon as ctx ends. read
// then goes on until the program exits, so it must change nothing.
func UnlessSignalled[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return none, fmt.Errorf("it was cut short: %w", context.Cause(ctx))
}
