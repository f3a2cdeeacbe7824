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
type source struct {
	name    string
	list    func(context.Context) (runtime.Object, error)
	watch   cache.WatchFuncWithContext
	convert func(object runtime.Object, deleted bool) history.Record
	// seen holds the latest version recorded of each object, and gone those deleted.
	seen map[types.UID]string
	gone map[types.UID]bool
}

func newSource[T, L runtime.Object](name string, client lister[L], fields string, convert func(T, bool) history.Record) *source {
	return &source{
		name: name,
		list: func(ctx context.Context) (runtime.Object, error) {
			return client.List(ctx, metav1.ListOptions{FieldSelector: fields})
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields
			return client.Watch(ctx, options)
		},
		convert: func(object runtime.Object, deleted bool) history.Record { return convert(object.(T), deleted) },
		seen:    map[types.UID]string{},
		gone:    map[types.UID]bool{},
	}
}

func (s *source) snapshot(ctx context.Context) (objects []runtime.Object, version string, err error) {
	list, err := s.list(ctx)
	if err != nil {
		return nil, "", fmt.Errorf("listing %s: %w", s.name, err)
	}
	objects, err = meta.ExtractList(list)
	return objects, list.(metav1.ListInterface).GetResourceVersion(), err
}

// follow records a source's objects, and every change from then on. A watch
// that drops resumes where it stopped; one that cannot leaves a gap.
func (r *Recorder) follow(ctx context.Context, s *source) error {
	objects, version, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	for _, object := range objects {
		r.observe(s, object, false)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(r.ctx, version, &cache.ListWatch{WatchFuncWithContext: s.watch})
	if err != nil {
		return err
	}
	r.barriers = append(r.barriers, func(ctx context.Context) error { return r.catchUp(ctx, s) })
	r.running.Go(func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				r.gap(s.name, apierrors.FromObject(event.Object).Error())
				continue
			}
			r.observe(s, event.Object, event.Type == watch.Deleted)
		}
		r.gap(s.name, "the watch ended")
	})
	return nil
}

func (r *Recorder) observe(s *source, object runtime.Object, deleted bool) {
	m := object.(metav1.Object)
	m.SetManagedFields(nil)
	r.update(func() {
		s.seen[m.GetUID()], s.gone[m.GetUID()] = m.GetResourceVersion(), deleted
		r.write(s.convert(object, deleted))
	})
}

// catchUp waits until the watch has delivered all that a fresh list shows.
func (r *Recorder) catchUp(ctx context.Context, s *source) error {
	objects, version, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	listed := map[types.UID]string{}
	for _, object := range objects {
		m := object.(metav1.Object)
		listed[m.GetUID()] = m.GetResourceVersion()
	}
	return r.Wait(ctx, func(*history.History) bool {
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
