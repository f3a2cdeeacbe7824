// Package startorder is the code that the candidate kubelet gains: the two
// priority gates, and the queue behind the strict one.
package startorder

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Patience is how long a pod whose turn has come may hold up lower priorities.
const Patience = 15 * time.Second

// Queue makes pods take turns to start, highest priority first. Only Wait
// blocks, so the kubelet's sync loop may call the rest.
type Queue struct {
	mu     sync.Mutex
	places map[types.UID]*place
}

type place struct {
	priority int32
	turn     chan struct{} // closed when the pod may start
	left     chan struct{} // closed when it no longer holds anyone up
}

// Join puts a pod behind the pods of higher priority that have yet to start.
// Pods that join later never delay it, so its wait has a bound.
func (q *Queue) Join(uid types.UID, priority int32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.places[uid] != nil {
		return
	}
	var ahead []*place
	for _, other := range q.places {
		if other.priority > priority {
			ahead = append(ahead, other)
		}
	}
	p := &place{priority: priority, turn: make(chan struct{}), left: make(chan struct{})}
	if q.places == nil {
		q.places = map[types.UID]*place{}
	}
	q.places[uid] = p

	go func() {
		for _, other := range ahead {
			<-other.left
		}
		close(p.turn)
		select {
		case <-p.left:
		case <-time.After(Patience):
			q.Leave(uid)
		}
	}()
}

// Leave says that a pod has started, or never will.
func (q *Queue) Leave(uid types.UID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p := q.places[uid]; p != nil {
		close(p.left)
		delete(q.places, uid)
	}
}

// Wait blocks until it is the pod's turn. A pod that is not queued never waits.
func (q *Queue) Wait(ctx context.Context, uid types.UID) error {
	q.mu.Lock()
	p := q.places[uid]
	q.mu.Unlock()
	if p == nil {
		return nil
	}
	select {
	case <-p.turn:
	case <-p.left:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
