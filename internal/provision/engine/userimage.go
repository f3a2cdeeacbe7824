package engine

import (
	"context"
	"encoding/json"

	"github.com/podproof/podproof/internal/base/command"
)

// UserImage is an image in the user's own Docker or Podman.
type UserImage struct {
	// Wanted is the name that it was looked for by, and Tag a name that the engine has for it.
	Wanted, Tag string
	Kind        Kind
}

// FindUserImage pulls nothing. An engine that is missing, or does not answer, has no image.
func FindUserImage(ctx context.Context, ref string) (UserImage, bool) {
	for _, kind := range []Kind{Docker, Podman} {
		var tags []string
		out, err := command.Run(ctx, string(kind), "image", "inspect", "--format", "{{json .RepoTags}}", "--", ref)
		if err == nil && json.Unmarshal([]byte(out), &tags) == nil && len(tags) > 0 {
			return UserImage{Wanted: ref, Tag: tags[0], Kind: kind}, true
		}
	}
	return UserImage{}, false
}

// Save writes the image, under its Tag, to an archive.
func (i UserImage) Save(ctx context.Context, archive string) error {
	_, err := command.Run(ctx, string(i.Kind), "save", "--output", archive, i.Tag)
	return err
}
