package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// Decode fills a value that has JSON tags, as kubectl would, and refuses fields that it lacks.
func (n Node) Decode(into any) error {
	return n.decodeWith(Node.asKubectl, into)
}

// DecodeYAML is Decode for a value that also has YAML tags, read as kind would.
func (n Node) DecodeYAML(into any) error {
	return n.decodeWith(Node.asKind, into)
}

type decoder func(n Node, into any) error

func (n Node) decodeWith(decode decoder, into any) error {
	if err := decode(n, into); err != nil {
		return n.blame(decode, reflect.TypeOf(into), err)
	}
	return nil
}

func (n Node) asKind(into any) error {
	content, err := yaml.Marshal(n.yaml)
	if err != nil {
		return err
	}
	strict := yaml.NewDecoder(bytes.NewReader(content))
	strict.KnownFields(true)
	return strict.Decode(into)
}

func (n Node) asKubectl(into any) error {
	// Kubernetes reads an older YAML, in which "yes" is true.
	content, err := yaml.Marshal(n.yaml)
	if err == nil {
		content, err = kubeyaml.YAMLToJSON(content)
	}
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(content, into)
	return errors.Join(err, errors.Join(unknown...))
}

// blame finds the innermost node that does not decode. The decoder's own errors
// have no line, and some of them no field.
func (n Node) blame(decode decoder, t reflect.Type, err error) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	decodesItself := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	isList := t.Kind() == reflect.Slice && n.yaml.Kind == yaml.SequenceNode
	isMapping := (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && n.IsMapping()
	if decodesItself {
		return n.Errorf("%v", err)
	}
	if !isList && !isMapping {
		return n.Errorf("expected %s, and found %s", expected(t), n.found())
	}
	for _, c := range n.children() {
		inner := typeOf(t, c.name)
		if inner == nil {
			c.yaml = &yaml.Node{Line: c.line}
			return c.Errorf("there is no such field")
		}
		if err := decode(c.Node, reflect.New(inner).Interface()); err != nil {
			return c.blame(decode, inner, err)
		}
	}
	return n.Errorf("%v", err)
}

// typeOf returns the type of a child, or nil.
func typeOf(parent reflect.Type, name string) reflect.Type {
	if parent.Kind() != reflect.Struct {
		return parent.Elem()
	}
	for _, field := range reflect.VisibleFields(parent) {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		// The fields of an embedded struct with a name of its own, such as metadata, are not its parent's.
		outer, _, _ := strings.Cut(parent.Field(field.Index[0]).Tag.Get("json"), ",")
		if tag == name && (len(field.Index) == 1 || outer == "") {
			return field.Type
		}
	}
	return nil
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
	return fmt.Sprintf("%.40q", n.yaml.Value)
}
