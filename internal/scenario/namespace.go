package scenario

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// serviceNames matches SERVICE.NAMESPACE for each Service of the scenario, in its second group. The other two are what stands around it.
// A Service that names no namespace may have been applied to any, so SERVICE.ANY.svc is taken to be it too.
func (s Scenario) serviceNames() *regexp.Regexp {
	names := []string{`$^x`}
	for _, o := range s.AllObjects() {
		if o.Kind() != "Service" {
			continue
		}
		name := regexp.QuoteMeta(o.GetName()) + `\.`
		names = append(names, name+regexp.QuoteMeta(cmp.Or(o.GetNamespace(), metav1.NamespaceDefault))+`(?:\.svc)?`)
		if o.GetNamespace() == "" {
			names = append(names, name+`[a-z0-9-]+\.svc`)
		}
	}
	pattern := regexp.MustCompile(`(^|[^\w-]|\\[nt])(` + strings.Join(names, "|") + `)($|[^\w.-]|\.cluster\b|\.$)`)
	pattern.Longest()
	return pattern
}

// Into returns the scenario for one namespace. Text that names one of its Services by the namespace in the files then
// reaches the trial's, and not the real one. Its service accounts keep their roles.
func (s Scenario) Into(namespace string) (moved Scenario) {
	pattern, old := s.serviceNames(), sets.New("", metav1.NamespaceDefault)
	rename := func(text []byte) []byte {
		for range 2 { // Two names may share the character between them.
			text = pattern.ReplaceAllFunc(text, func(match []byte) []byte {
				parts := pattern.FindSubmatch(match)
				service, _, _ := strings.Cut(string(parts[2]), ".")
				return []byte(string(parts[1]) + service + "." + namespace + ".svc" + string(parts[3]))
			})
		}
		return text
	}
	utilruntime.Must(json.Unmarshal(rename(s.JSON()), &moved))
	for _, o := range moved.AllObjects() {
		old.Insert(o.GetNamespace())
		o.SetNamespace("")
	}
	for _, o := range moved.AllObjects() {
		switch m := o.Manifest.(type) {
		case *v1.Secret:
			for key, value := range m.Data {
				m.Data[key] = rename(value)
			}
		case *unstructured.Unstructured:
			subjects, _ := m.Object["subjects"].([]any)
			for _, item := range subjects {
				subject, _ := item.(map[string]any)
				name, _ := subject["name"].(string)
				from, _ := subject["namespace"].(string)
				if _, ours := moved.Find("ServiceAccount", name); subject["kind"] == "ServiceAccount" && (ours || old.Has(from)) {
					subject["namespace"] = namespace
				}
			}
		}
	}
	return moved
}
