package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// Decode fills a value that has JSON tags, as kubectl would, and refuses fields that it lacks.
func (n Node) Decode(into any) error {
	if err := n.CheckQuantities(into); err != nil {
		return err
	}
	return n.decode(asKubectl, into)
}

// DecodeYAML is Decode for a value that also has YAML tags, read as kind would.
func (n Node) DecodeYAML(into any) error {
	return n.decode(asKind, into)
}

func asKind(content []byte, into any) error {
	strict := yaml.NewDecoder(bytes.NewReader(content))
	strict.KnownFields(true)
	return strict.Decode(into)
}

// asKubectl reads an older YAML, in which "yes" is true.
func asKubectl(content []byte, into any) error {
	content, err := kubeyaml.YAMLToJSON(content)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(content, into)
	return errors.Join(err, errors.Join(unknown...))
}

// decode names the innermost nodes that do not decode. The libraries' own
// errors have no line, and some of them no field.
func (n Node) decode(unmarshal func([]byte, any) error, into any) error {
	content, err := yaml.Marshal(n.yaml)
	if err == nil {
		err = unmarshal(content, into)
	}
	if err == nil {
		return nil
	}
	t := reflect.TypeOf(into)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var inside []error
	switch {
	case t == reflect.TypeFor[metav1.Duration]():
		return n.Errorf("expected a duration such as 30s, and found %s", n.found())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()): // Its own error is the best.
	case t.Kind() == reflect.Slice && n.isList():
		for _, item := range n.Items() {
			inside = append(inside, item.decode(unmarshal, reflect.New(t.Elem()).Interface()))
		}
	case (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && n.IsMapping():
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			if inner := typeOf(t, pair[0].Value); inner != nil {
				inside = append(inside, n.with(pair[0].Value, pair[1]).decode(unmarshal, reflect.New(inner).Interface()))
			} else {
				inside = append(inside, n.with(pair[0].Value, pair[0]).Errorf("there is no such field; the fields here are %s", strings.Join(slices.Sorted(maps.Keys(fieldsOf(t))), ", ")))
			}
		}
	default:
		return n.Errorf("expected %s, and found %s", expected(t), n.found())
	}
	return cmp.Or(errors.Join(inside...), n.Errorf("%v", err))
}

// typeOf returns the type of a field, or nil.
func typeOf(parent reflect.Type, name string) reflect.Type {
	if parent.Kind() == reflect.Map {
		return parent.Elem()
	}
	return fieldsOf(parent)[name]
}

func fieldsOf(parent reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(parent) {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		// The fields of an embedded struct with a name of its own, such as metadata, are not its parent's.
		outer, _, _ := strings.Cut(parent.Field(field.Index[0]).Tag.Get("json"), ",")
		if tag != "" && tag != "-" && (len(field.Index) == 1 || outer == "") {
			fields[tag] = field.Type
		}
	}
	return fields
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "base64"
		}
		return "a list"
	case reflect.String:
		return "text (put it in quotes)"
	case reflect.Bool:
		return "true or false"
	}
	return fmt.Sprintf("a whole number of %d bits", t.Bits())
}

func (n Node) found() string {
	switch n.yaml.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	if n.secret {
		return "a value that is not shown"
	}
	return fmt.Sprintf("%.40q", n.yaml.Value)
}
