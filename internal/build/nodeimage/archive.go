package nodeimage

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// NamesIn returns the names of the images in an archive from `docker save` or `podman save`.
func NamesIn(file string) (names []string, err error) {
	lists, err := readFromTar(file, regexp.MustCompile(`^(manifest|index)\.json$`))
	var manifest tarball.Manifest
	var index v1.IndexManifest
	for _, list := range lists {
		if list.name == "index.json" {
			err = errors.Join(err, json.Unmarshal(list.content, &index))
		} else {
			err = errors.Join(err, json.Unmarshal(list.content, &manifest))
		}
	}
	for _, image := range manifest {
		names = append(names, image.RepoTags...)
	}
	for _, image := range index.Manifests {
		if name := image.Annotations["io.containerd.image.name"]; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if err != nil || len(names) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s has no named image; make it with `docker save NAME` or `podman save NAME`, uncompressed", file))
	}
	return names, nil
}

// WriteProgramImage writes an archive of an image, ref, that holds one static
// program for Linux on arch, in its root, and an empty /tmp. args are its default arguments.
func WriteProgramImage(file, ref, arch, program string, args ...string) error {
	name := filepath.Base(program)
	layer := newLayer(entry{name: "tmp/", mode: 0o1777}, entry{name: name, mode: 0o755, source: program})
	config := v1.Config{Entrypoint: []string{"/" + name}, Cmd: args}
	return writeArchive(file, map[string]image{ref: {arch: arch, config: config, layers: []tarball.Opener{layer}}})
}
