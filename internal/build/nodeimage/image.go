package nodeimage

import (
	"cmp"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// image is a stack of layers for Linux.
type image struct {
	// arch is the host's if empty.
	arch   string
	config v1.Config
	layers []tarball.Opener
}

func (i image) build() (v1.Image, error) {
	layers := make([]v1.Layer, len(i.layers))
	for n, open := range i.layers {
		var err error
		if layers[n], err = newPlainLayer(open); err != nil {
			return nil, err
		}
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: cmp.Or(i.arch, runtime.GOARCH), Config: i.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

// writeArchive writes images, by name, in the format of `docker save`.
func writeArchive(file string, images map[string]image) error {
	tagged := map[name.Tag]v1.Image{}
	for ref, image := range images {
		tag, err := name.NewTag(ref)
		if err != nil {
			return err
		}
		if tagged[tag], err = image.build(); err != nil {
			return err
		}
	}
	return tarball.MultiWriteToFile(file, tagged)
}
