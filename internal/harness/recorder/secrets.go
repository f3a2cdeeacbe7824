package recorder

import (
	"encoding/json"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/mask"
)

// freeText names the fields that may quote a Secret. The others hold names and Kubernetes' own words, which the model reads.
var freeText = []string{"message", "value", "command", "args", "path", "annotations", "labels", "matchLabels", "facts", "error", "aborted", "unmet"}

// Hide keeps the values of Secrets out of all later records.
func (r *Recorder) Hide(secrets mask.Values) {
	r.update(func() { r.secrets = secrets })
}

func masked(record history.Record, secrets mask.Values) (clean history.Record, err error) {
	if len(secrets) == 0 {
		return record, nil
	}
	content, err := json.Marshal(record)
	if err == nil {
		content, err = secrets.JSON(content, freeText...)
	}
	if err == nil {
		err = json.Unmarshal(content, &clean)
	}
	return clean, err
}
