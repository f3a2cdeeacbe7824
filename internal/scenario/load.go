package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/podproof/podproof/internal/base/document"
	"github.com/podproof/podproof/internal/base/mask"
)

// Input is what some files come to.
type Input struct {
	Scenario
	// HadSteps is set if one of them was a scenario.
	HadSteps bool
	// Notices say what was left out or changed.
	Notices []string
	// Secrets are the values to keep out of all output.
	Secrets mask.Values

	// sources holds where each object came from.
	sources map[Manifest]document.Node
	steps   []document.Node
	endsAs  document.Node
	// patched holds objects as patches leave them.
	patched []Object
	// damaged is set if a step, or the kind or name of an object, could not be read. The steps cannot be checked then.
	damaged bool
}

// maxErrors is how many of the mistakes in some files are named.
const maxErrors = 50

// Load reads manifests and at most one scenario from files, folders and, for "-", stdin. It names every mistake at once.
// With an error it still returns what it could read, for MissingImages.
func Load(paths []string, stdin io.Reader) (*Input, error) {
	in := &Input{Scenario: New(), sources: map[Manifest]document.Node{}}
	var unread, errs []error
	for _, path := range paths {
		documents, err := read(path, stdin)
		unread = append(unread, err)
		for _, d := range documents {
			errs = append(errs, in.add(d))
		}
	}
	// Until every file has been read, what seems to be missing may be in one.
	if errors.Join(unread...) == nil {
		if errs = append(errs, in.checkReferences()); !in.damaged {
			in.startCronJobs()
			errs = append(errs, in.checkSteps())
		}
	}
	if err := errors.Join(append(unread, errs...)...); err != nil {
		return in, in.told(err)
	}
	if !slices.ContainsFunc(in.AllObjects(), func(o Object) bool { return len(o.Containers()) > 0 }) {
		return in, fmt.Errorf("there is no pod to try in %s, and nothing that makes one", strings.Join(paths, ", "))
	}
	in.findSecrets()
	return in, nil
}

// told returns errors as they are shown: each line once, not too many, and no value of a Secret.
func (in *Input) told(err error) error {
	if err == nil {
		return nil
	}
	in.findSecrets()
	var lines []string
	for line := range strings.SplitSeq(in.Secrets.Text(err.Error()), "\n") {
		if len(lines) == maxErrors {
			lines = append(lines, "There are more mistakes than these.")
			break
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

func read(path string, stdin io.Reader) ([]document.Node, error) {
	if path == "-" {
		return document.Read("standard input", stdin)
	}
	if dir, is := kustomization(path); is {
		return kustomize(dir)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return document.Read(path, file)
	}
	if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); err == nil {
		return nil, fmt.Errorf("%s is a Helm chart; pipe `helm template %[1]s` into `podproof try -`", path)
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

func (in *Input) add(d document.Node) error {
	switch found := d.At("kind").Text(); {
	case found == kind:
		return in.addScenario(d)
	case found == "List" || strings.HasSuffix(found, "List") && !d.At("metadata.name").Exists():
		return in.addEach(d.At("items"))
	case whyLeftOut(d) != "":
		in.notice("Left out %s %q: %s.", found, d.At("metadata.name").Text(), whyLeftOut(d))
		return nil
	}
	o, err := in.object(d)
	if in.damaged = in.damaged || o.Manifest == nil || o.GetName() == ""; o.Manifest != nil {
		in.Objects = append(in.Objects, o)
	}
	return err
}

func (in *Input) addEach(list document.Node) error {
	if list.IsMapping() || list.Text() != "" {
		return list.Errorf("expected a list")
	}
	var errs []error
	for _, item := range list.Items() {
		errs = append(errs, in.add(item))
	}
	return errors.Join(errs...)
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
	errs := []error{in.addEach(d.At("objects")), d.Without("objects").Without("steps").Decode(&in.Scenario)}
	in.steps, in.endsAs = d.At("steps").Items(), d.At("endsAs")
	if list := d.At("steps"); list.IsMapping() || list.Text() != "" {
		errs = append(errs, list.Errorf("expected a list"))
	}
	for _, at := range in.steps {
		step, err := in.step(at)
		in.Steps, errs, in.damaged = append(in.Steps, step), append(errs, err), in.damaged || err != nil
	}
	in.FormatVersion = 1
	return errors.Join(errs...)
}

func (in *Input) step(at document.Node) (step Step, errs error) {
	read := func(d document.Node) *Object {
		if !d.Exists() {
			return nil
		}
		o, err := in.object(d)
		if why := whyLeftOut(d); why != "" {
			err = d.Errorf("this cannot be created: %s", why)
		}
		if errs = errors.Join(errs, err); o.Manifest == nil {
			return nil
		}
		return &o
	}
	step.Create, step.StaticPod = read(at.At("create")), read(at.At("staticPod"))
	errs = errors.Join(errs, at.Without("create").Without("staticPod").Decode(&step))
	return step, errs
}

// object also returns one that has mistakes, as far as it can be read, so that others may refer to it.
func (in *Input) object(d document.Node) (Object, error) {
	o, err := emptyObject(d)
	if err != nil {
		return Object{}, err
	}
	if o.Kind() == "Secret" {
		d = d.Secret()
	}
	in.sources[o.Manifest] = d
	// What a server wrote may be of another release, with fields that this one lacks.
	if err := d.Without("status").Decode(o.Manifest); err != nil {
		o.SetName(d.At("metadata.name").Text())
		return o, err
	}
	if in.asNew(o); !o.Known() {
		return o, checkName(o, d)
	}
	var errs []error
	spec, _ := o.PodSpec()
	for _, c := range o.Containers() {
		if c.Image == ScriptedImage {
			errs = append(errs, checkScripted(c.Container, spec, d.At(c.Path)))
		}
	}
	return o, errors.Join(append(errs, validate(o, d))...)
}
