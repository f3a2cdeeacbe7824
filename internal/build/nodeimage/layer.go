package nodeimage

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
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

// plainLayer is a layer that stays uncompressed, because the image never crosses a network.
// The library's own layers are always wrapped in gzip, and read three times for their digests.
type plainLayer struct {
	open   tarball.Opener
	digest v1.Hash
	size   int64
}

func newPlainLayer(open tarball.Opener) (v1.Layer, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	digest, size, err := v1.SHA256(content)
	return &plainLayer{open: open, digest: digest, size: size}, errors.Join(err, content.Close())
}

func (l *plainLayer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l *plainLayer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l *plainLayer) Compressed() (io.ReadCloser, error)   { return l.open() }
func (l *plainLayer) Uncompressed() (io.ReadCloser, error) { return l.open() }
func (l *plainLayer) Size() (int64, error)                 { return l.size, nil }
func (l *plainLayer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }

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
	if e.source == "" {
		return e.copy(archive, bytes.NewReader(e.content), int64(len(e.content)))
	}
	file, err := os.Open(e.source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return e.copy(archive, file, info.Size())
}

func (e entry) copy(archive *tar.Writer, content io.Reader, size int64) error {
	if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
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
