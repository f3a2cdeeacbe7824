package recorder

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podproof/podproof/framework/history"
)

// lister is the part of a typed client that a source needs.
type lister[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// source is one watch. Its maps are guarded by the recorder's lock.
type source[T, L runtime.Object] struct {
	*Recorder
	name, fields string
	client       lister[L]
	convert      func(object T, deleted bool) history.Record
	// seen holds the latest version recorded of each object, and gone those deleted.
	seen map[types.UID]string
	gone map[types.UID]bool
}

func (s *source[T, L]) snapshot(ctx context.Context) (objects []runtime.Object, version string, err error) {
	list, err := s.client.List(ctx, metav1.ListOptions{FieldSelector: s.fields})
	if err != nil {
		return nil, "", fmt.Errorf("listing %s: %w", s.name, err)
	}
	objects, err = meta.ExtractList(list)
	return objects, runtime.Object(list).(metav1.ListInterface).GetResourceVersion(), err
}

// follow records a source's objects, and every change from then on. A watch
// that drops resumes where it stopped; one that cannot leaves a gap.
func follow[T, L runtime.Object](ctx context.Context, r *Recorder, name string, client lister[L], fields string, convert func(T, bool) history.Record) error {
	s := &source[T, L]{r, name, fields, client, convert, map[types.UID]string{}, map[types.UID]bool{}}
	objects, version, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	for _, object := range objects {
		s.observe(object, false)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(r.ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields
			return client.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	r.barriers = append(r.barriers, s.catchUp)
	r.running.Go(func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				r.gap(s.name, apierrors.FromObject(event.Object).Error())
				continue
			}
			s.observe(event.Object, event.Type == watch.Deleted)
		}
		r.gap(s.name, "the watch ended")
	})
	return nil
}

func (s *source[T, L]) observe(object runtime.Object, deleted bool) {
	m := object.(metav1.Object)
	m.SetManagedFields(nil)
	s.update(func() {
		s.seen[m.GetUID()], s.gone[m.GetUID()] = m.GetResourceVersion(), deleted
		s.write(s.convert(object.(T), deleted))
	})
}

// catchUp waits until the watch has delivered all that a fresh list shows.
func (s *source[T, L]) catchUp(ctx context.Context) error {
	objects, version, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	listed := map[types.UID]string{}
	for _, object := range objects {
		m := object.(metav1.Object)
		listed[m.GetUID()] = m.GetResourceVersion()
	}
	return s.Wait(ctx, func(*history.History) bool {
		for uid, want := range listed {
			if !atLeast(s.seen[uid], want) {
				return false
			}
		}
		for uid, have := range s.seen {
			if deletedSince := listed[uid] == "" && atLeast(version, have); deletedSince && !s.gone[uid] {
				return false
			}
		}
		return true
	})
}

func atLeast(have, want string) bool {
	order, err := resourceversion.CompareResourceVersion(have, want)
	return err == nil && order >= 0
}
