package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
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
	rename := func(text []byte) (renamed []byte) {
		// The search goes on from a name's own end, since two names may share the character between them.
		for at := pattern.FindSubmatchIndex(text); at != nil; at = pattern.FindSubmatchIndex(text) {
			service, _, _ := bytes.Cut(text[at[4]:at[5]], []byte("."))
			renamed, text = fmt.Appendf(renamed, "%s%s.%s.svc", text[:at[4]], service, namespace), text[at[5]:]
		}
		return append(renamed, text...)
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
