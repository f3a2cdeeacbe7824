package docs_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/internal/scenario"
)

func oneOf[T any](values ...T) (all []any) {
	for _, value := range values {
		all = append(all, value)
	}
	return all
}

// scenarioSchema leaves the fields of Kubernetes' own objects to their own schemas.
func scenarioSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.For[scenario.Scenario](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[scenario.Object]():   {Type: "object", Required: []string{"apiVersion", "kind"}},
		reflect.TypeFor[json.RawMessage]():   {Type: "object"},
		reflect.TypeFor[metav1.Duration]():   {Type: "string", Pattern: `^([0-9.]+(ms|s|m|h))+$`},
		reflect.TypeFor[resource.Quantity](): {Types: []string{"string", "number"}},
		reflect.TypeFor[scenario.Text]():     {Types: []string{"string", "integer"}},
		reflect.TypeFor[scenario.Status]():   {Enum: []any{"True", "False", "Unknown", true, false}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", "A scenario of podproof's"
	s.Properties["kind"].Enum, s.Properties["formatVersion"].Maximum = oneOf("Scenario"), new(float64(scenario.FormatVersion))
	step := s.Properties["steps"].Items
	for _, action := range scenario.Actions() {
		step.OneOf = append(step.OneOf, &jsonschema.Schema{Required: []string{action}})
	}
	field := step.Properties
	field["fault"].Enum, field["crashPoint"].Properties["fault"].Enum = oneOf(scenario.Faults()...), oneOf(scenario.Faults()...)
	field["kubelet"].Enum, field["partition"].Enum = oneOf(scenario.Stop, scenario.Kill, scenario.Start), oneOf(scenario.Begin, scenario.End)
	field["pressure"].Enum = oneOf(scenario.Memory, scenario.Disk, scenario.PID, scenario.End)
	field["probe"].Properties["kind"].Enum, field["probe"].Properties["answer"].Enum = oneOf(scenario.ProbeKinds()...), oneOf("pass", "fail")
	field["expect"].Properties["phase"].Enum = oneOf("Pending", "Running", "Succeeded", "Failed")
	field["exit"].Required = []string{"name"}
	return s
}

func TestSchemaPage(t *testing.T) {
	content, err := json.MarshalIndent(scenarioSchema(t), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	p := &page{}
	p.WriteString(string(content) + "\n")
	p.expect(t, "scenario.schema.json")
}

func TestTheSchemaTakesEveryScenarioAndNoMistake(t *testing.T) {
	schema, err := scenarioSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	files := read(t, "examples/scenarios/*.yaml", "examples/redis/*.yaml", "internal/scenario/testdata/format-*.yaml")
	for _, step := range []string{"{fault: reboot}", "{wait: 1s, fault: none}", "{expect: {name: a, restarts: 1}}", "{exec: {name: a}}", "{expect: {name: a, within: 5}}"} {
		files["wrong "+step] = "{kind: Scenario, formatVersion: 2, steps: [" + step + "]}"
	}
	for name, content := range files {
		var document any
		if err := yaml.Unmarshal([]byte(content), &document); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(document); (err != nil) != strings.HasPrefix(name, "wrong") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
