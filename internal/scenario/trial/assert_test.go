package trial

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/mask"
)

var start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// The step begins at 10 s, the kubelet has caught up at 12 s, and it is judged at 60 s.
func TestExpectations(t *testing.T) {
	type phases map[int]v1.PodPhase
	const running, failed = v1.PodRunning, v1.PodFailed
	for name, c := range map[string]struct {
		times string
		phases
		want string
	}{
		"in time":                              {"within=20s", phases{1: running, 30: failed}, ""},
		"late":                                 {"within=20s", phases{1: running, 31: failed}, "not-in-time"},
		"late, before the kubelet caught up":   {"within=0s", phases{1: running, 11: failed}, "not-in-time"},
		"never":                                {"within=20s", phases{1: running}, "not-in-time"},
		"no pod":                               {"within=20s", phases{}, "not-in-time"},
		"so already":                           {"within=20s", phases{1: failed}, ""},
		"so only before the kubelet caught up": {"within=20s", phases{1: failed, 11: running}, "not-in-time"},
		"so for a moment":                      {"within=20s", phases{1: running, 20: failed, 21: running}, ""},
		"early":                                {"within=20s notBefore=9s", phases{1: running, 18: failed}, "too-early"},
		"early, and so already":                {"within=20s notBefore=1s", phases{1: failed}, "too-early"},
		"not early":                            {"within=20s notBefore=8s", phases{1: running, 18: failed}, ""},
		"stays":                                {"stays=10s", phases{1: running, 11: failed, 21: running}, ""},
		"does not stay":                        {"stays=10s", phases{1: failed, 19: running}, "did-not-stay"},
		"stays, and not at once":               {"stays=10s", phases{1: running, 13: failed}, "not-in-time"},
		"stays for longer than it was watched": {"stays=55s", phases{1: failed}, "undecided"},
	} {
		facts := map[string]string{"kind": "Pod", "name": "web", want + "phase": string(failed)}
		for pair := range strings.FieldsSeq(c.times) {
			key, value, _ := strings.Cut(pair, "=")
			facts[key] = value
		}
		h, marks := &history.History{}, map[int]*history.Mark{10: {Name: "expect 1", Facts: facts}, 12: {Name: "expect 1" + caughtUp}}
		for second := range 60 {
			r := history.Record{Moment: history.Moment{Seq: h.Last.Seq + 1, Time: start.Add(time.Duration(second) * time.Second)}, Mark: marks[second]}
			switch {
			case second == 0:
				r.Header = &history.Header{}
			case c.phases[second] != "":
				r.Pod = &history.PodVersion{Metadata: metav1.ObjectMeta{Name: "web"}, Spec: &v1.PodSpec{}, Status: v1.PodStatus{Phase: c.phases[second]}}
			case r.Mark == nil:
				continue
			}
			if err := h.Add(r); err != nil {
				t.Fatal(err)
			}
		}
		o := readExpectation(h, "expect 1").outcome(h, start.Add(time.Minute))
		if !o.decided {
			o.symptom = "undecided"
		}
		if o.symptom != c.want {
			t.Errorf("%s: got %q (%s), want %q", name, o.symptom, o.message, c.want)
		}
	}
}

func TestCommands(t *testing.T) {
	for symptom, all := range map[string][]map[string]string{
		"":                {{"output": "a", want + "output": "a"}, {"output": "anything"}, {"stderr": "denied", want + "contains": "den"}},
		"other-output":    {{"output": "ab", want + "output": "a"}, {"output": "a", want + "output": ""}, {"output": "a", want + "contains": "b"}},
		"other-exit-code": {{"exitCode": "1", want + "exitCode": "0"}},
		"not-run":         {{"failure": "it had not ended"}},
	} {
		for _, facts := range all {
			if got, _ := execMismatch(facts); got != symptom {
				t.Errorf("%v gives %q, want %q", facts, got, symptom)
			}
		}
	}
}

func TestOutputIsComparedBeforeItIsMasked(t *testing.T) {
	secrets := mask.Values{"old-password": "Secret s/k", "new-password": "Secret s/k"}
	for symptom, facts := range map[string]map[string]string{
		"other-output": {"output": "old-password", want + "output": "new-password"}, "": {"output": "old-password", want + "contains": "old-"},
	} {
		compareUnmasked(facts, secrets)
		for key, value := range facts {
			facts[key] = secrets.Text(value)
		}
		if got, _ := execMismatch(facts); got != symptom {
			t.Errorf("%v gives %q, want %q", facts, got, symptom)
		}
	}
}

func TestAWorkloadIsNotReadyWithFewerPodsThanItsReplicas(t *testing.T) {
	one := application.Standing{Pods: history.States{{Pod: &v1.Pod{Status: v1.PodStatus{Phase: v1.PodRunning}}}}}
	for replicas, want := range map[int]string{1: "", 3: "it had 1 of 3 pods"} {
		if got, _ := (expectation{kind: "StatefulSet", replicas: replicas, fields: map[string]string{"phase": "Running"}}).mismatch(one); got != want {
			t.Errorf("with %d replicas: %q", replicas, got)
		}
	}
}

func TestVolumesThatReachOutsideTheNamespace(t *testing.T) {
	spec := v1.PodSpec{
		Containers: []v1.Container{{VolumeMounts: []v1.VolumeMount{{Name: "written"}, {Name: "read", ReadOnly: true}, {Name: "made", ReadOnly: true}, {Name: "nfs"}, {Name: "map"}}}},
		Volumes: []v1.Volume{
			{Name: "written", VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{}}}, {Name: "read", VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{}}},
			{Name: "made", VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Type: new(v1.HostPathDirectoryOrCreate)}}},
			{Name: "nfs", VolumeSource: v1.VolumeSource{NFS: &v1.NFSVolumeSource{}}}, {Name: "map", VolumeSource: v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{}}},
		},
	}
	if diff := cmp.Diff([]string{"written", "made", "nfs"}, keepVolumesInside(&spec)); diff != "" || spec.Volumes[0].EmptyDir == nil {
		t.Error(diff, spec.Volumes[0])
	}
}

func TestTheCallerGoesByItsOwnClock(t *testing.T) {
	const log = "web 80 0 100.0 100.0\nweb 80 0 100.2 100.2\nweb 80 1 101.0 102.0\nweb 80 1 102.2 103.2\nweb 80 0 103.5 103.5\nweb 80 0 120.0 120.0\n"
	var got []string
	c := caller{note: func(_ string, facts map[string]string) { got = append(got, facts["since"][17:]+facts["fails"]) }}
	late := start.Add(-10 * time.Second)
	err := c.read(strings.NewReader(log), func() time.Time { // Each line comes later than the last.
		late = late.Add(10 * time.Second)
		return late
	})
	if diff := cmp.Diff([]string{"00Z", "01Zyes", "03.5Z"}, got); diff != "" || !strings.Contains(err.Error(), "no call for 16 s") {
		t.Errorf("%s%v", diff, err)
	}
}
