package cluster

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/engine"
)

const recordFile = "cluster.json"

// Record is podproof's note that it made a cluster. It is written first, so
// that `podproof clean` finds what a killed run left, and nothing else.
type Record struct {
	Name       string      `json:"name"`
	EngineKind engine.Kind `json:"engine"`
	Created    time.Time   `json:"created"`
	NodeImage  string      `json:"nodeImage,omitempty"`
	// Version is the control plane's.
	Version string `json:"version,omitempty"`
	Workers int    `json:"workers,omitempty"`
	// VM is set when the workers are virtual machines, and Emulated when those have no KVM.
	VM       bool `json:"vm,omitempty"`
	Emulated bool `json:"emulated,omitempty"`
	// OwnSystem is set when the node image is podproof's throughout.
	OwnSystem bool `json:"ownSystem,omitempty"`
	// UserConfig is set when the user supplied the kind file.
	UserConfig bool `json:"userConfig,omitempty"`
	// UserBuild is set when the user supplied the release.
	UserBuild bool `json:"userBuild,omitempty"`
	// Kubelet says what the workers run in place of the release's own kubelet, if anything.
	Kubelet string `json:"kubelet,omitempty"`
	// WorkloadImage is the busybox that the workers hold. It is set last, so a
	// record without it is of a cluster that never came up.
	WorkloadImage string `json:"workloadImage,omitempty"`
	// AddOns is set once it has Services, DNS and volumes.
	AddOns bool `json:"addOns,omitempty"`
	// Temporary is set unless the user asked to keep the cluster. It is then its run's alone.
	Temporary bool `json:"temporary,omitempty"`
	// Kubectl is a kubectl that runs on the host, if one was built.
	Kubectl string `json:"kubectl,omitempty"`

	dir string
}

// NewRecord reserves a name that no other cluster has, and marks it as in use.
func NewRecord(store cache.Dir, kind engine.Kind, temporary bool) (r Record, release func(), err error) {
	name := "podproof-" + strings.ToLower(rand.Text()[:5])
	r = Record{Name: name, EngineKind: kind, Temporary: temporary, Created: time.Now(), dir: store.Path("clusters", name)}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return Record{}, nil, err
	}
	if release, err = r.Use(); err != nil {
		return Record{}, nil, err
	}
	return r, release, r.Save()
}

// Save writes the record.
func (r Record) Save() error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	draft := r.Path(recordFile + "." + rand.Text()) // Runs may share the cluster.
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, r.Path(recordFile))
}

// Use marks the cluster as in use until release is called or the process dies.
// Several runs may use one cluster; their specs lease its workers.
func (r Record) Use() (release func(), err error) {
	lock := flock.New(r.Path("lock"))
	return func() { _ = lock.Close() }, lock.RLock()
}

// InUse reports whether a running podproof uses the cluster.
func (r Record) InUse() (bool, error) {
	lock := flock.New(r.Path("lock"))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryLock()
	return !free, err
}

// Records returns the clusters that podproof has made and not removed, newest
// first. A damaged record is named in the error, and the others are still returned.
func Records(store cache.Dir) ([]Record, error) {
	entries, err := os.ReadDir(store.Path("clusters"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	var damaged error
	for _, entry := range entries {
		r := Record{dir: store.Path("clusters", entry.Name())}
		content, err := os.ReadFile(r.Path(recordFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue // Its run is about to write it, or died before it made anything.
		}
		if err == nil {
			err = json.Unmarshal(content, &r)
		}
		if err != nil {
			damaged = errors.Join(damaged, fmt.Errorf("reading %s: %w", r.Path(recordFile), err))
			continue
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b Record) int { return b.Created.Compare(a.Created) })
	return records, damaged
}

// Newest returns the latest cluster that came up and was kept.
func Newest(store cache.Dir) (Record, error) {
	records, err := Records(store)
	if err != nil {
		return Record{}, err
	}
	for _, r := range records {
		if r.WorkloadImage != "" && !r.Temporary {
			return r, nil
		}
	}
	return Record{}, errors.New("there is no kept cluster; make one with `podproof run --keep`")
}
