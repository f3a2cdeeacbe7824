package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/scenario"
)

func loadAll(t *testing.T, documents ...string) *scenario.Input {
	t.Helper()
	in, err := load(strings.Join(documents, "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func object(version, kind, metadata, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", version, kind, metadata, rest)
}

func TestEveryMistakeAndMissingImageIsNamedAtOnce(t *testing.T) {
	in, err := load(strings.Join([]string{
		object("v1", "Pod", "name: a", "spec: {containers: [{name: c, image: nginx, prots: [], ports: 80}]}"),
		object("v1", "Pod", "name: b", "spec: {containers: [{name: c, image: redis, envFrom: [{secretRef: {name: s}}]}, {name: d, image: 'redis:7'}]}"),
		object("v1", "Service", "name: Web", "spec: {ports: [{port: 80}]}"),
		"kind: Scenario\nformatVersion: 2\nsteps: [{fault: nonsense}]\n",
	}, "---\n"))
	all := fmt.Sprint(err, in.MissingImages(in.Images(nil)))
	for _, want := range []string{`"nonsense"`, "prots: there is no such field", "ports: expected a list", `no file has the Secret "s"`, `Invalid value: "Web"`, `"redis" is missing`, `"redis:7" is missing`} {
		if !strings.Contains(all, want) {
			t.Errorf("no %s in:\n%s", want, all)
		}
	}
}

func TestWhatAChartBringsIsKeptOrNamed(t *testing.T) {
	in := loadAll(t, "# Source: chart/templates/empty.yaml", web,
		object("v1", "Namespace", "name: shop", ""),
		object("v1", "Pod", "name: check, annotations: {helm.sh/hook: test}", "spec: {containers: [{name: c, image: curl}]}"),
		object("v1", "Service", "name: web, labels: {a: b, a: b}", "spec: {type: LoadBalancer, externalTrafficPolicy: Local, clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30080}]}"),
		object("serving.knative.dev/v1", "Service", "name: web", ""),
		object("networking.k8s.io/v1", "Ingress", "name: web", ""),
		object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web", ""),
		object("apps/v1", "StatefulSet", "name: db", `spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: x}}], containers: [{name: c, image: busybox}]}}
  volumeClaimTemplates: [{metadata: {name: d}, spec: {volumeName: real, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`))
	var got []string
	for _, o := range in.Clone().Objects {
		got = append(got, fmt.Sprint(o.Kind(), " ", o.StaysInside()))
	}
	if diff := cmp.Diff([]string{"Pod true", "Service true", "Service.serving.knative.dev false", "Ingress false", "HorizontalPodAutoscaler true", "StatefulSet true"}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(v1.ServiceSpec{Ports: []v1.ServicePort{{Port: 80}}}, in.Objects[1].Manifest.(*v1.Service).Spec); diff != "" {
		t.Error(diff)
	}
	if len(in.Notices) != 3 || in.Objects[5].Claims()[0].VolumeName != "" || !in.NeedsAddOns() {
		t.Errorf("the notices are %q, and the claim is %+v", in.Notices, in.Objects[5].Claims()[0])
	}
}

func TestNamesOfServicesFollowThemIntoTheRunsNamespace(t *testing.T) {
	for from, want := range map[string]string{
		"db.shop":                            "db.run.svc",
		"pg://u@db.shop.svc:5432/x":          "pg://u@db.run.svc:5432/x",
		"db-0.db.shop.svc.cluster.local":     "db-0.db.run.svc.cluster.local",
		"db.shop,db.shop.svc,db.shop":        "db.run.svc,db.run.svc,db.run.svc",
		"cache.anywhere.svc cache.default":   "cache.run.svc cache.run.svc",
		"db.shop.example.com my-db.shop.svc": "db.shop.example.com my-db.shop.svc",
		"db.other.svc cache.enabled":         "db.other.svc cache.enabled",
	} {
		moved := loadAll(t, web, object("v1", "Service", "name: db, namespace: shop", "spec: {ports: [{port: 1}]}"), object("v1", "Service", "name: cache", "spec: {ports: [{port: 1}]}"),
			object("v1", "ConfigMap", "name: c, namespace: shop", fmt.Sprintf("data: {url: %q}", from))).Into("run")
		if got := moved.Objects[3].Manifest.(*v1.ConfigMap); got.Data["url"] != want || got.Namespace != "" {
			t.Errorf("%s became %s, in namespace %q", from, got.Data["url"], got.Namespace)
		}
	}
}

func TestSecretsAreMaskedInEachFormAndInErrors(t *testing.T) {
	secret := object("v1", "Secret", "name: s", `data: {password: aHVudGVyMiIh}
stringData: {user: web, url: "pg://u:p4ssw0rd@db/x", key: "line number one\nline number two\n"}`)
	in := loadAll(t, web, secret)
	got := in.Secrets.Text(`hunter2"! aHVudGVyMiIh hunter2\"! hunter2%22%21 p4ssw0rd, line number two, web`)
	if want := strings.Repeat("[Secret s/password] ", 4) + "[Secret s/url], [Secret s/key], web"; got != want || !strings.Contains(fmt.Sprint(in.Notices), `"user"`) {
		t.Errorf("got %s, with the notices %q", got, in.Notices)
	}
	for _, rest := range []string{"data: {a: hunter2!}", "stringData: {a: 20202020}", "stringData: hunter2!", "stringData: {a: [hunter2!]}"} {
		if _, err := load(web + "---\n" + object("v1", "Secret", "name: s", rest)); err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "2020") {
			t.Errorf("%s gives %v", rest, err)
		}
	}
}

func TestAKustomizationIsBuilt(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"web.yaml": web, "unused.yaml": "[", "kustomization.yaml": "namePrefix: my-\nresources: [web.yaml]\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{dir, filepath.Join(dir, "kustomization.yaml")} {
		if in := mustLoad(t, path); len(in.Objects) != 1 || in.Objects[0].GetName() != "my-web" {
			t.Errorf("%s has %v", path, in.Objects)
		}
	}
}

func TestAnErrorOfKustomizeHasNoSecret(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kustomization.yaml")
	if err := os.WriteFile(file, []byte("secretGenerator: [{name: s, literals: [password=hunter2, oops]}]\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := scenario.Load([]string{file}, nil); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "KEY=VALUE") {
		t.Errorf("it gives %v", err)
	}
}

func TestOneNameInTwoNamespaces(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	in := loadAll(t, web, object("v1", "ConfigMap", "name: c, namespace: a", ""), object("v1", "ConfigMap", "name: c, namespace: b", ""),
		object(rbac, "Role", "name: r, namespace: a", ""), object(rbac, "Role", "name: r, namespace: b", "rules: []"))
	if len(in.Objects) != 3 || len(in.Notices) != 1 {
		t.Errorf("it has %v, with the notices %q", in.Objects, in.Notices)
	}
}

func TestACronJobAloneAlsoRunsAtOnce(t *testing.T) {
	cron := object("batch/v1", "CronJob", "name: c", "spec: {schedule: '0 3 * * *', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: busybox}]}}}}}")
	if _, alone := loadAll(t, cron).Find("Job", "c-now"); !alone {
		t.Error("nothing makes a pod")
	}
	if in := loadAll(t, cron, web); len(in.Objects) != 2 {
		t.Errorf("beside a pod it gives %v", in.Objects)
	}
}
