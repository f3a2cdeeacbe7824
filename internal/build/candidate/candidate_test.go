package candidate

import (
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/podproof/podproof/internal/build/sourceedit"
)

const kubeletFile = "pkg/kubelet/kubelet.go"

// skeleton has only the names that the edits go by.
const skeleton = `package kubelet

func (kl *Kubelet) HandlePodAdditions() {
	sort.Sort()
	if !kl.allocationManager.AddPod() {
		refuse()
	}
	dispatch()
}

func (kl *Kubelet) SyncPod() {
	report()
	kl.containerRuntime.SyncPod()
}

func (kl *Kubelet) SyncTerminatingPod() { kill() }
`

func mustChanges(t *testing.T) sourceedit.Changes {
	t.Helper()
	changes, err := Changes()
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestHooksGoWhereTheyBelong(t *testing.T) {
	files, err := mustChanges(t).Files(fstest.MapFS{kubeletFile: {Data: []byte(skeleton)}})
	if err != nil {
		t.Fatal(err)
	}
	order := []string{
		"sort.Sort", "podproofSort", "refuse", "}", "podproofAdmitted", "dispatch",
		"report", "podproofTakeTurn", "kl.containerRuntime.SyncPod",
		"SyncTerminatingPod", "podproofQueue.Leave", "kill",
	}
	if !regexp.MustCompile("(?s)" + strings.Join(order, ".*")).MatchString(files[kubeletFile]) {
		t.Errorf("want %v in that order, in:\n%s", order, files[kubeletFile])
	}
	if files[HooksFile] != hooks {
		t.Error("the hooks were not added")
	}
}

func TestAKubeletThatHasChangedIsRefused(t *testing.T) {
	changed := strings.Replace(skeleton, "sort.Sort", "slices.SortFunc", 1)
	_, err := mustChanges(t).Files(fstest.MapFS{kubeletFile: {Data: []byte(changed)}})
	if err == nil || !strings.Contains(err.Error(), "HandlePodAdditions") {
		t.Errorf("got %v, want an error that names the function", err)
	}
}

func TestTheHooksGetThePackagesTheyImport(t *testing.T) {
	own := mustChanges(t).Own
	for _, name := range []string{"reference/podsort/podsort.go", "startorder/gates.go", "startorder/queue.go"} {
		if own[name] == "" {
			t.Errorf("%s is missing", name)
		}
	}
	for name := range own {
		if strings.HasSuffix(name, "_test.go") {
			t.Errorf("%s would make a change to a test compile the kubelet again", name)
		}
	}
}
