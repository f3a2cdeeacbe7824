package cri

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// OwnImages returns the names of the images that podproof has put on a node. Other people's stay out of a history.
func OwnImages(ctx context.Context, endpoint string) (names []string, err error) {
	connection, err := Connect(endpoint)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	list, err := runtimeapi.NewImageServiceClient(connection).ListImages(ctx, &runtimeapi.ListImagesRequest{})
	if status.Code(err) == codes.Unimplemented { // Another socket serves them. None is then known to be there.
		return nil, nil
	}
	for _, image := range list.GetImages() {
		for _, name := range image.RepoTags {
			if strings.HasPrefix(name, "localhost/podproof/") {
				names = append(names, name)
			}
		}
	}
	return names, err
}
