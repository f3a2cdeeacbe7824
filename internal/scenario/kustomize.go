package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/podproof/podproof/internal/base/document"
)

// kustomization returns the folder to build, for a path that is a kustomization or has one.
func kustomization(path string) (dir string, is bool) {
	names := konfig.RecognizedKustomizationFileNames()
	if slices.Contains(names, filepath.Base(path)) {
		return filepath.Dir(path), true
	}
	return path, slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	})
}

// quotedLiterals matches the part of an error that has the values of a secretGenerator.
var quotedLiterals = regexp.MustCompile(`(?s)literal sources .*`)

// kustomize builds a folder as `kubectl kustomize` does.
func kustomize(dir string) ([]document.Node, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	var content []byte
	if err == nil {
		content, err = built.AsYaml()
	}
	if err != nil {
		return nil, fmt.Errorf("building %s with kustomize: %s", dir, quotedLiterals.ReplaceAllString(err.Error(), "one of a generator's literals is not KEY=VALUE"))
	}
	return document.Read("the output of `kubectl kustomize "+dir+"`", bytes.NewReader(content))
}
