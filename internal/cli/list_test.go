package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/podproof/podproof/framework/invariant"
)

func TestListHasTheInvariantsAndTheirBugs(t *testing.T) {
	var out bytes.Buffer
	var all []listed
	if err := errors.Join(printList(&out, catalogue(), true), json.Unmarshal(out.Bytes(), &all)); err != nil {
		t.Fatal(err)
	}
	rules := slices.DeleteFunc(all, func(l listed) bool { return !l.Invariant })
	if len(rules) != len(invariant.All()) {
		t.Fatalf("it lists %d invariants", len(rules))
	}
	ports := rules[slices.IndexFunc(rules, func(l listed) bool { return l.ID == "invariant.host-port-exclusive" })]
	if len(ports.KnownBugs) != 2 || ports.KnownBugs[0].ID != "132037" || ports.KnownBugs[1].ID != "104824" {
		t.Errorf("got %+v", ports)
	}
}

func TestListFiltersByIDClaimOrFile(t *testing.T) {
	for pattern, want := range map[string]string{"^lifecycle.dead": "lifecycle.deadline", "ACTIVEDEADLINESECONDS": "lifecycle.deadline", "active_deadline.go": "lifecycle.deadline", "no-such-thing": "", "(": ""} {
		found, err := matching(catalogue(), pattern)
		if (err != nil) != (want == "") || len(found) > 5 || want != "" && !slices.ContainsFunc(found, func(l listed) bool { return l.ID == want }) {
			t.Errorf("%s gives %d guarantees, and %v", pattern, len(found), err)
		}
	}
}
