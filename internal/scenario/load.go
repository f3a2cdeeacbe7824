package scenario

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/podproof/podproof/internal/base/document"
)

// Input is what some files come to.
type Input struct {
	Scenario
	// HadSteps is set if one of them was a scenario.
	HadSteps bool
	// Notices say what was left out or changed.
	Notices []string

	// sources holds where each object came from.
	sources map[Manifest]document.Node
	steps   []document.Node
	endsAs  document.Node
	// patched holds objects as patches leave them.
	patched []Object
}

// Load reads manifests and at most one scenario from files, folders and, for "-", stdin.
func Load(paths []string, stdin io.Reader) (*Input, error) {
	in := &Input{Scenario: New(), sources: map[Manifest]document.Node{}}
	for _, path := range paths {
		documents, err := read(path, stdin)
		if err != nil {
			return nil, err
		}
		for _, d := range documents {
			if err := in.add(d); err != nil {
				return nil, err
			}
		}
	}
	if !slices.ContainsFunc(in.AllObjects(), func(o Object) bool { return len(o.Containers()) > 0 }) {
		return nil, fmt.Errorf("there is no pod to try in %s, and nothing that makes one", strings.Join(paths, ", "))
	}
	if err := in.checkReferences(); err != nil {
		return nil, err
	}
	return in, in.checkSteps()
}

func read(path string, stdin io.Reader) ([]document.Node, error) {
	if path == "-" {
		return document.Read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return document.Read(path, file)
	}
	entries, errs := os.ReadDir(path)
	var all []document.Node
	for _, entry := range entries {
		hidden := strings.HasPrefix(entry.Name(), ".")
		if !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			documents, err := read(filepath.Join(path, entry.Name()), nil)
			all, errs = append(all, documents...), errors.Join(errs, err)
		}
	}
	if errs == nil && len(all) == 0 {
		errs = fmt.Errorf("%s has no .yaml, .yml or .json file with anything in it", path)
	}
	return all, errs
}

// leftOutKinds are the kinds that come with workloads, and that their pods can do without.
var leftOutKinds = []string{"Service", "Namespace", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Ingress", "NetworkPolicy"}

func (in *Input) add(d document.Node) error {
	switch found := d.At("kind").Text(); {
	case found == kind:
		return in.addScenario(d)
	case strings.HasSuffix(found, "List") && (found == "List" || kinds[strings.TrimSuffix(found, "List")].empty != nil):
		return in.addEach(d.At("items"))
	case slices.Contains(leftOutKinds, found):
		in.notice("Left out %s %q, which pods here do without.", found, d.At("metadata.name").Text())
	default:
		o, err := in.object(d)
		in.Objects = append(in.Objects, o)
		return err
	}
	return nil
}

func (in *Input) addEach(list document.Node) error {
	if list.IsMapping() || list.Text() != "" {
		return list.Errorf("expected a list")
	}
	for _, item := range list.Items() {
		if err := in.add(item); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) notice(format string, args ...any) {
	in.Notices = append(in.Notices, fmt.Sprintf(format, args...))
}

func (in *Input) addScenario(d document.Node) error {
	version := d.At("formatVersion")
	switch number, _ := strconv.Atoi(version.Text()); {
	case in.HadSteps:
		return d.Errorf("this is a second scenario; try one at a time")
	case number > FormatVersion:
		return version.Errorf("the scenario is in format %d, and this podproof reads up to %d", number, FormatVersion)
	case number < 1:
		return version.Errorf("a scenario needs `formatVersion: %d`", FormatVersion)
	}
	// The objects come first, because read on their own they give the better errors.
	in.HadSteps = true
	if err := in.addEach(d.At("objects")); err != nil {
		return err
	}
	in.steps = d.At("steps").Items()
	created := make([]*Object, len(in.steps))
	for i, step := range in.steps {
		if step.At("create").Exists() {
			o, err := in.object(step.At("create"))
			if created[i] = &o; err != nil {
				return err
			}
		}
	}
	var whole Scenario
	if err := d.Without("objects").Decode(&whole); err != nil {
		return err
	}
	in.Steps, in.RecordCalls, in.EndsAs, in.endsAs = whole.Steps, whole.RecordCalls, whole.EndsAs, d.At("endsAs")
	for i := range in.Steps {
		in.Steps[i].Create = created[i]
	}
	return nil
}

func (in *Input) object(d document.Node) (Object, error) {
	found, version := d.At("kind").Text(), d.At("apiVersion").Text()
	known, ok := kinds[found]
	switch {
	case !d.IsMapping():
		return Object{}, d.Errorf("this is not a Kubernetes object")
	case found == "":
		return Object{}, d.At("kind").Errorf("it is missing")
	case !ok:
		return Object{}, d.At("kind").Errorf("%q cannot be tried; the kinds are %s, and a file may be one Scenario", found, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	case version != known.resource.GroupVersion().String():
		return Object{}, d.At("apiVersion").Errorf("a %s has %s, not %q", found, known.resource.GroupVersion(), version)
	}
	o := Object{known.empty()}
	// What a server wrote may be of another release, with fields that this one lacks.
	if err := d.Without("status").Decode(o.Manifest); err != nil {
		return o, err
	}
	in.sources[o.Manifest] = d
	in.asNew(o)
	spec, _ := o.PodSpec()
	for _, c := range o.Containers() {
		if c.Image == ScriptedImage {
			if err := checkScripted(c.Container, spec, d.At(c.Path)); err != nil {
				return o, err
			}
		}
	}
	return o, validate(o, d)
}
