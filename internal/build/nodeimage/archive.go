package nodeimage

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// NamesIn returns the names of the images in an archive from `docker save` or `podman save`.
func NamesIn(file string) (names []string, err error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	for archive := tar.NewReader(f); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err != nil {
			break
		}
		switch path.Clean(header.Name) {
		case "manifest.json":
			var manifest tarball.Manifest
			err = json.NewDecoder(archive).Decode(&manifest)
			for _, image := range manifest {
				names = append(names, image.RepoTags...)
			}
		case "index.json":
			var index v1.IndexManifest
			err = json.NewDecoder(archive).Decode(&index)
			for _, image := range index.Manifests {
				if name := image.Annotations["io.containerd.image.name"]; name != "" && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	if !errors.Is(err, io.EOF) || len(names) == 0 {
		return nil, fmt.Errorf("%s has no named image; make it with `docker save NAME` or `podman save NAME`, uncompressed", file)
	}
	return names, nil
}
