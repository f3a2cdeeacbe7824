package explore

import "context"

// spare is the workers that investigations share.
type spare struct {
	// free has a token for each idle worker. urgent hands one straight to a run that goes first.
	free, urgent chan struct{}
}

// take waits for a worker, and reports whether it got one.
func (s spare) take(ctx context.Context, first bool) bool {
	urgent := s.urgent
	if !first {
		urgent = nil
	}
	select {
	case <-urgent:
	case <-s.free:
	case <-ctx.Done():
		return false
	}
	return true
}

func (s spare) give(workers int) {
	for range workers {
		select {
		case s.urgent <- struct{}{}:
		default:
			s.free <- struct{}{}
		}
	}
}
