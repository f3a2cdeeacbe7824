package nodeimage

import (
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// WriteProgramImage writes an archive of an image, ref, that holds one static
// program for Linux on arch, in its root, and an empty /tmp. args are its default arguments.
func WriteProgramImage(file, ref, arch, program string, args ...string) error {
	name := filepath.Base(program)
	layer, err := writeLayer(filepath.Dir(file), []entry{{name: "tmp/", mode: 0o1777}, {name: name, mode: 0o755, source: program}})
	defer func() { _ = os.Remove(layer) }()
	if err != nil {
		return err
	}
	image, err := newImage(v1.Config{Entrypoint: []string{"/" + name}, Cmd: args}, layer)
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	config.Architecture = arch
	if image, err = mutate.ConfigFile(image, config); err != nil {
		return err
	}
	return writeArchive(file, map[string]v1.Image{ref: image})
}
