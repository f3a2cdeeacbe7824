package framework

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/internal/harness/startorder"
)

// awaitCandidate waits for a candidate kubelet that is built while the other specs run.
func awaitCandidate(ctx context.Context) error {
	if target.CandidateOutcome == "" {
		return nil
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		switch failure, err := os.ReadFile(target.CandidateOutcome); {
		case errors.Is(err, fs.ErrNotExist):
			return false, nil
		case len(failure) > 0:
			return false, errors.New(string(failure))
		default:
			return true, err
		}
	})
}

// missingGate says which of the spec's gates the kubelet under test lacks, when
// there is no candidate kubelet to stand in for it.
func (r *Run) missingGate(ctx context.Context, spec Spec) string {
	if spec.Gates == nil || target.Candidate != "" {
		return ""
	}
	kubelet := r.Node().describeKubelet(ctx)
	for _, gate := range append(slices.Sorted(maps.Keys(spec.Gates)), startorder.Gate) {
		if _, known := kubelet.Gates[gate]; !known {
			return "kubelet " + kubelet.Version + " has no feature gate " + gate
		}
	}
	return ""
}
