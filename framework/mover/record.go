package mover

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// recordAnnotation holds a record on the ReplicaSet or the
	// ReplicationController. On a Deployment it would be copied to the ReplicaSet.
	recordAnnotation = "podproof.io/move"
	recordVersion    = 1
)

var errUnreadableRecord = errors.New("cannot read annotation " + recordAnnotation)

// record is a mover's claim on an owner, and all that another mover needs to
// finish or undo the move.
type record struct {
	FormatVersion int `json:"formatVersion"`

	// Holder is empty if the last holder gave up, and nobody need wait for it.
	Holder string          `json:"holder"`
	TTL    metav1.Duration `json:"ttl"`
	// Renewals shows that the holder lives. It is a count and not a time, so
	// that movers need not agree on what time it is.
	Renewals int `json:"renewals"`

	Original podRef `json:"original"`
	// Clone is the clone's name, which also identifies the move.
	Clone      string            `json:"clone"`
	Labels     map[string]string `json:"labels"`
	Deployment string            `json:"deployment,omitempty"`
	Scheduler  string            `json:"scheduler"`
	// Spared holds the pods that looked like strays before the move began.
	Spared []podRef `json:"spared,omitempty"`
	// Committed is set just before the original is deleted.
	Committed bool `json:"committed,omitempty"`
}

type podRef struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

func (o *owner) claimed() bool {
	return o != nil && o.Annotations[recordAnnotation] != ""
}

// record decodes the record of a claimed owner.
func (o *owner) record() (record, error) {
	var rec record
	err := json.Unmarshal([]byte(o.Annotations[recordAnnotation]), &rec)
	switch {
	case rec.FormatVersion > recordVersion:
		err = fmt.Errorf("format version %d needs a newer mover", rec.FormatVersion)
	case err == nil && (rec.FormatVersion != recordVersion || rec.Clone == "" || rec.Original.Name == ""):
		err = errors.New("required fields are missing")
	}
	if err != nil {
		return record{}, fmt.Errorf("%w on %v: %w", errUnreadableRecord, o.ref, err)
	}
	return rec, nil
}
