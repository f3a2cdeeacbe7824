package nodeimage

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// entry is one thing in a layer: a symbolic link if link is set, a folder if
// its name ends in a slash, else a file copied from source or holding content.
type entry struct {
	name    string
	mode    int64
	content []byte
	source  string
	link    string
}

// writeLayer writes entries to a new tar file in dir and returns its path.
func writeLayer(dir string, entries []entry) (_ string, err error) {
	file, err := os.CreateTemp(dir, "layer-*.tar")
	if err != nil {
		return "", err
	}
	archive := tar.NewWriter(file)
	defer func() { err = errors.Join(err, archive.Close(), file.Close()) }()
	for _, e := range entries {
		if err := e.write(archive); err != nil {
			return "", fmt.Errorf("adding %s: %w", e.name, err)
		}
	}
	return file.Name(), nil
}

func (e entry) write(archive *tar.Writer) error {
	if e.link != "" {
		return archive.WriteHeader(&tar.Header{Name: e.name, Typeflag: tar.TypeSymlink, Linkname: e.link, Mode: 0o777})
	}
	content := e.content
	if e.source != "" {
		var err error
		if content, err = os.ReadFile(e.source); err != nil {
			return err
		}
	}
	if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// readFromTar returns the regular files and links of a tar file whose paths match.
func readFromTar(tarPath string, match *regexp.Regexp) ([]entry, error) {
	file, err := os.Open(tarPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var entries []entry
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && len(entries) > 0:
			return entries, nil
		case err != nil:
			return nil, fmt.Errorf("looking for %s in %s: %w", match, tarPath, err)
		case header.Typeflag == tar.TypeDir || !match.MatchString(path.Clean(header.Name)):
			continue
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{name: path.Clean(header.Name), mode: header.Mode, link: header.Linkname, content: content})
	}
}

// newImage stacks tar files into an image. They stay uncompressed, because the
// image never crosses a network.
func newImage(config v1.Config, layers ...string) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	for _, file := range layers {
		layer, err := tarball.LayerFromFile(file, tarball.WithCompressionLevel(gzip.NoCompression))
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// writeArchive writes images, by name, in the format of `docker save`.
func writeArchive(file string, images map[string]v1.Image) error {
	tagged := map[name.Tag]v1.Image{}
	for ref, image := range images {
		tag, err := name.NewTag(ref)
		if err != nil {
			return err
		}
		tagged[tag] = image
	}
	return tarball.MultiWriteToFile(file, tagged)
}
