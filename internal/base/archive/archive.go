// Package archive writes gzipped tar files.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
)

// Write writes all of files into a new archive at path.
func Write(path string, files fs.FS) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	return errors.Join(archive.AddFS(files), archive.Close(), zipped.Close(), file.Close())
}
