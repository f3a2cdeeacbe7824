package volume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "volume.projections-update",
	Claim: "ConfigMap, Secret, downward API, projected and token volumes stay mounted, read-only, through faults, and the first four keep updating. " +
		"A pod waits for a ConfigMap that is missing, and keeps the files of one that has gone.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 45 * time.Second, Waits: 20 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: updateThroughFaults,
	Judge: func(j *judge.Judge, h *history.History) {
		for _, fault := range faults.All() {
			j.Case(fault.Name, func(c *judge.Case) {
				faults.Proven(c, h, fault.Name)
				found := c.Mark(fault.Name)
				for _, volume := range slices.Sorted(maps.Keys(projections)) {
					want := projectedAfter(fault)[volume]
					c.Expect(found.Facts[volume] == want, volume+"-differs", c.StateAt(c.Pod(reader), found.At),
						"After the %s, the volume %s of pod %q has %q; expected %q.", fault.Name, volume, reader, found.Facts[volume], want)
				}
			})
		}
		j.EachPod([]string{early}, judgeMissingMap)
		j.Case(secret, func(c *judge.Case) {
			c.Needs(history.Secrets)
			first := c.Mark(secret)
			c.Expect(first.Facts["variables"] == "first first", "secret-differs", c.StateAt(c.Pod(reader), first.At),
				"The variables that pod %q has from its Secret are %q; expected \"first\" in both.", reader, first.Facts["variables"])
			for _, fault := range faults.All() {
				found := c.Mark(fault.Name)
				c.Expect(found.Facts[secret] == fault.Name, "secret-differs", c.StateAt(c.Pod(reader), found.At),
					"After the %s, the Secret of pod %q has %q; expected %q.", fault.Name, reader, found.Facts[secret], fault.Name)
			}
		})
	},
})

const (
	// reader names the pod, its ConfigMap and its Secret, and file the one key of those, the pod's label, and the file in each volume.
	reader, file = "reader", "value"
	// secret names the volume of the pod's Secret.
	secret = "secret"
	// audience is the token's.
	audience = "podproof.io/audience"
	// readFile prints a file, or only the audience if it is a token, and says so if its folder can be written to.
	readFile = `! touch "$1.new" 2>/dev/null || printf 'writable '
case $1 in */token/*) cut -d . -f 2 "$1" | tr _- /+ | base64 -d 2>/dev/null | cut -d '"' -f 4 | tr -d '\n' ;; *) cat "$1" ;; esac`
)

var projections = map[string]v1.VolumeSource{
	"config-map": {ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: reader}}},
	"downward-api": {DownwardAPI: &v1.DownwardAPIVolumeSource{Items: []v1.DownwardAPIVolumeFile{
		{Path: file, FieldRef: &v1.ObjectFieldSelector{FieldPath: "metadata.labels['" + file + "']"}},
	}}},
	"projected": {Projected: &v1.ProjectedVolumeSource{Sources: []v1.VolumeProjection{{ConfigMap: &v1.ConfigMapProjection{LocalObjectReference: v1.LocalObjectReference{Name: reader}}}}}},
	"token":     {Projected: &v1.ProjectedVolumeSource{Sources: []v1.VolumeProjection{{ServiceAccountToken: &v1.ServiceAccountTokenProjection{Path: file, Audience: audience}}}}},
}

func projectedAfter(fault node.Fault) map[string]string {
	return map[string]string{"config-map": fault.Name, "downward-api": fault.Name, "projected": fault.Name, "token": audience}
}

func mountProjections(p *v1.Pod) {
	for _, name := range slices.Sorted(maps.Keys(projections)) {
		p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: name, VolumeSource: projections[name]})
		mount(name)(&p.Spec.Containers[0])
	}
}

func mountSecret(p *v1.Pod) {
	p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: secret, VolumeSource: v1.VolumeSource{Secret: &v1.SecretVolumeSource{SecretName: reader}}})
	main, named := &p.Spec.Containers[0], v1.LocalObjectReference{Name: reader}
	mount(secret)(main)
	main.Env = append(main.Env, v1.EnvVar{Name: "ONE", ValueFrom: &v1.EnvVarSource{SecretKeyRef: &v1.SecretKeySelector{LocalObjectReference: named, Key: file}}})
	main.EnvFrom = []v1.EnvFromSource{{Prefix: "ALL_", SecretRef: &v1.SecretEnvSource{LocalObjectReference: named}}}
}

func mount(volume string) workload.Option {
	return func(c *v1.Container) {
		c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: volume, MountPath: "/volumes/" + volume})
	}
}

func updateThroughFaults(ctx context.Context, r *framework.Run) {
	n, configMaps := r.Node(), r.Client.CoreV1().ConfigMaps(r.Namespace)
	_, err := configMaps.Create(ctx, &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: reader}, Data: map[string]string{file: "first"}}, metav1.CreateOptions{})
	framework.Must(err)
	pod, secrets, hasSecret := workload.New(reader).On(n.Name).With(mountProjections), r.Client.CoreV1().Secrets(r.Namespace), n.Offers(ctx, history.Secrets)
	if hasSecret {
		_, err = secrets.Create(ctx, &v1.Secret{ObjectMeta: metav1.ObjectMeta{Name: reader}, StringData: map[string]string{file: "first"}}, metav1.CreateOptions{})
		framework.Must(err)
		pod.With(mountSecret)
	}
	createWithoutMap(ctx, r)
	n.NeedOfKubelet(ctx, until.Ready(r.Create(ctx, pod)...))
	if hasSecret {
		r.Note(ctx, secret, map[string]string{"variables": framework.Fact(r.Exec(ctx, reader, workload.Main, "sh", "-c", `printf %s "$ONE $ALL_`+file+`"`))})
	}
	faults.Through(ctx, r, []string{reader}, func(fault node.Fault) bool {
		changeMissingMap(ctx, r, fault)
		_, err := configMaps.Patch(ctx, reader, types.MergePatchType, fmt.Appendf(nil, `{"data": {%q: %q}}`, file, fault.Name), metav1.PatchOptions{})
		framework.Must(err)
		r.Patch(ctx, reader, fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, file, fault.Name))
		// A running container keeps its own mount of a token that does not change, so only a new one shows what the node has.
		readers := map[string]string{"config-map": workload.Main, "downward-api": workload.Main, "projected": workload.Main, "token": "after-" + fault.Name}
		want := projectedAfter(fault)
		if hasSecret {
			_, err = secrets.Patch(ctx, reader, types.MergePatchType, fmt.Appendf(nil, `{"stringData": {%q: %q}}`, file, fault.Name), metav1.PatchOptions{})
			framework.Must(err)
			readers[secret], want[secret] = workload.Main, fault.Name
		}
		r.AddEphemeral(ctx, reader, readers["token"], mount("token"))
		look := func() map[string]string {
			r.Bump(ctx, reader) // Volumes are updated when a pod is synced, which is otherwise once a minute.
			found := map[string]string{}
			for volume, container := range readers {
				found[volume] = framework.Fact(r.Exec(ctx, reader, container, "sh", "-c", readFile, "sh", "/volumes/"+volume+"/"+file))
			}
			return found
		}
		return n.NoteWhen(ctx, fault.Name, look, func(found map[string]string) bool { return maps.Equal(found, want) })
	})
}
