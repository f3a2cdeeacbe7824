package scenario

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/distribution/reference"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func isBusybox(image string) bool {
	ref, err := reference.ParseDockerRef(image)
	return err == nil && path.Base(reference.Path(ref)) == "busybox"
}

// Images returns those that are neither built in nor among the loaded.
func (in *Input) Images(loaded []string) (images []string) {
	for _, o := range slices.Concat(in.AllObjects(), in.patched) {
		for _, c := range o.Containers() {
			if c.Image != "" && c.Image != ScriptedImage && !isBusybox(c.Image) && !slices.Contains(images, c.Image) &&
				!slices.ContainsFunc(loaded, func(other string) bool { return sameImage(c.Image, other) }) {
				images = append(images, c.Image)
			}
		}
	}
	return images
}

// MissingImages returns an error that names where each of some images is first used, or nil if there are none.
func (in *Input) MissingImages(images []string) error {
	if len(images) == 0 {
		return nil
	}
	var errs []error
	left := sets.New(images...)
	for _, o := range slices.Concat(in.AllObjects(), in.patched) {
		for _, c := range o.Containers() {
			if left.Has(c.Image) {
				left.Delete(c.Image)
				errs = append(errs, in.sources[o.Manifest].At(c.Path+".image").Errorf("the image %q is missing", c.Image))
			}
		}
	}
	return errors.Join(append(errs, errors.New("podproof's own cluster pulls nothing; pull or build each image in Docker or Podman, or add --load-image ARCHIVE"))...)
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
