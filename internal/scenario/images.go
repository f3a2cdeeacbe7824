package scenario

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	v1 "k8s.io/api/core/v1"
)

func isBusybox(image string) bool {
	ref, err := reference.ParseDockerRef(image)
	return err == nil && path.Base(reference.Path(ref)) == "busybox"
}

// CheckImages refuses an image that is neither built in nor one of those loaded.
func (in *Input) CheckImages(loaded []string) error {
	for _, o := range slices.Concat(in.AllObjects(), in.patched) {
		for _, c := range o.Containers() {
			if c.Image != ScriptedImage && !isBusybox(c.Image) && !slices.ContainsFunc(loaded, func(other string) bool { return sameImage(c.Image, other) }) {
				have := strings.Join(append([]string{"busybox", ScriptedImage}, loaded...), ", ")
				return in.sources[o.Manifest].At(c.Path+".image").Errorf(
					"podproof's own cluster pulls nothing, and has only %s; save %q to an archive, and add --load-image ARCHIVE", have, c.Image)
			}
		}
	}
	return nil
}

func sameImage(a, b string) bool {
	first, err := reference.ParseDockerRef(a)
	second, otherErr := reference.ParseDockerRef(b)
	return err == nil && otherErr == nil && first.String() == second.String()
}

var imageField = regexp.MustCompile(`"image":("[^"\\]*")`)

// WithBusybox returns the scenario for nodes that hold a busybox under a name
// of their own. If they are offline, no other image is pulled either.
func (s Scenario) WithBusybox(busybox string, offline bool) Scenario {
	s = s.Clone()
	for _, o := range s.AllObjects() {
		for _, c := range o.Containers() {
			if offline || isBusybox(c.Image) {
				c.ImagePullPolicy = v1.PullNever
			}
			if isBusybox(c.Image) {
				c.Image = busybox
			}
		}
	}
	for _, step := range s.Steps {
		if step.Patch != nil {
			step.Patch.With = imageField.ReplaceAllFunc(step.Patch.With, func(field []byte) []byte {
				if image, _ := strconv.Unquote(string(imageField.FindSubmatch(field)[1])); isBusybox(image) {
					return fmt.Appendf(nil, `"image":%q`, busybox)
				}
				return field
			})
		}
	}
	return s
}
