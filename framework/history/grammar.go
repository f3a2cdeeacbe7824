package history

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// decoding is nearly all the cost of judging. These options read what encoding/json reads, in one pass over a line.
var decoding = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func decode(line []byte) (r Record, err error) {
	err = json.Unmarshal(line, &r, decoding)
	return r, err
}

// grammar knows which records may come next. Its size follows the number of pods.
type grammar struct {
	seq   int
	ended bool
	// specified holds the pods whose spec has been given.
	specified map[string]bool
	// inForce counts the faults that have begun and not ended.
	inForce map[faultKey]int
}

type faultKey struct{ name, node string }

func (g *grammar) admit(r Record) error {
	if g.seq == 0 {
		g.specified, g.inForce = map[string]bool{}, map[faultKey]int{}
	}
	var err error
	switch kinds := r.kinds(); {
	case g.ended:
		err = errors.New("a record follows the end")
	case r.Seq != g.seq+1:
		err = fmt.Errorf("record %d stands where record %d should", r.Seq, g.seq+1)
	case (r.Header != nil) != (r.Seq == 1):
		err = errors.New("the header must be the first record, and only that")
	case kinds == 0:
		err = errors.New("the record is of no known kind")
	case kinds > 1:
		err = errors.New("the record is of more than one kind")
	case r.Pod != nil:
		err = g.admitPod(r.Pod)
	case r.Fault != nil:
		err = g.admitFault(r.Fault)
	}
	if err == nil {
		g.seq, g.ended = r.Seq, r.End != nil
	}
	return err
}

func (g *grammar) admitPod(version *PodVersion) error {
	switch name := version.Metadata.Name; {
	case name == "":
		return errors.New("the pod has no name")
	case version.Spec != nil:
		g.specified[name] = true
	case !g.specified[name]:
		return fmt.Errorf("the first record of pod %q has no spec", name)
	}
	return nil
}

func (g *grammar) admitFault(step *FaultStep) error {
	switch key := (faultKey{step.Name, step.Node}); {
	case !step.Ended:
		g.inForce[key]++
	case g.inForce[key] == 0:
		return fmt.Errorf("fault %q ends but never began", step.Name)
	default:
		g.inForce[key]--
	}
	return nil
}

func (r Record) kinds() (count int) {
	for _, set := range [...]bool{
		r.Header != nil, r.Pod != nil, r.Journal != nil, r.Node != nil, r.Event != nil, r.Owner != nil,
		r.Class != nil, r.Kubelet != nil, r.Fault != nil, r.Mark != nil, r.Gap != nil, r.End != nil,
		r.Runtime != nil, r.Probes != nil, r.Request != nil, r.Call != nil, r.Traces != nil,
	} {
		if set {
			count++
		}
	}
	return count
}

func (g *grammar) parse(line []byte) (r Record, err error) {
	switch r, err = decode(line); {
	case g.seq == 0 && r.FormatVersion > FormatVersion: // With or without an error: it may have changed everything else.
		return r, fmt.Errorf("%w: version %d, and this podproof reads up to %d", ErrNewerFormat, r.FormatVersion, FormatVersion)
	case err != nil && !g.ended && line[0] == '{' && !bytes.HasSuffix(line, []byte("\n")):
		return r, fmt.Errorf("%w in the middle of a record", ErrCutShort)
	case err == nil && g.seq == 0 && r.FormatVersion < 1:
		err = errors.New("it does not begin with a formatVersion")
	case err == nil:
		err = g.admit(r)
	}
	if err != nil {
		return r, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return r, nil
}
