package nodeimage

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"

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

// newLayer returns a tar file of entries, which is written anew for each reader.
func newLayer(entries ...entry) tarball.Opener {
	return func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(writeTar(writer, entries)) }()
		return reader, nil
	}
}

func writeTar(out io.Writer, entries []entry) error {
	archive := tar.NewWriter(out)
	for _, e := range entries {
		if err := e.write(archive); err != nil {
			return fmt.Errorf("adding %s: %w", e.name, err)
		}
	}
	return archive.Close()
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
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, err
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
