package nodeimage

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// sources holds the node's own files, and this package's code, which is as much an input of the image as
// they are. Each folder of files is laid over the node's root. Those in any go into other people's images too.
//
//go:embed files image.go layer.go nodeimage.go podimages.go
var sources embed.FS

// KubeadmPatches is where a node has the patches for the control plane's static pods.
const KubeadmPatches = "/kind/podproof-patches"

// ownFiles returns the files in some folders of sources.
func ownFiles(folders ...string) (entries []entry) {
	for _, folder := range folders {
		// The compiler embedded them, so nothing here fails.
		_ = fs.WalkDir(sources, folder, func(name string, _ fs.DirEntry, _ error) error {
			if content, isFolder := sources.ReadFile(name); isFolder == nil {
				e := entry{name: strings.TrimPrefix(name, folder+"/"), mode: 0o644, content: content}
				if bytes.HasPrefix(content, []byte("#!")) {
					e.mode = 0o755
				}
				entries = append(entries, e)
			}
			return nil
		})
	}
	return entries
}

// WriteMounts writes into dir what an image that is not podproof's must have mounted. It returns each file, by its path in the node.
func WriteMounts(dir string) (map[string]string, error) {
	mounts := map[string]string{}
	for _, e := range ownFiles("files/any") {
		file := filepath.Join(dir, filepath.Base(e.name))
		if err := os.WriteFile(file, e.content, 0o644); err != nil {
			return nil, err
		}
		mounts["/"+e.name] = file
	}
	return mounts, nil
}

// LoadScript returns a shell script that gives any node the images of the archive on its standard input.
func LoadScript() string {
	script, _ := sources.ReadFile("files/release/usr/local/bin/load-images") // The compiler embedded it.
	return string(script)
}
