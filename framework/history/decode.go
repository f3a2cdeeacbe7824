package history

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"
	"unsafe"

	jsoniter "github.com/json-iterator/go"
	"github.com/modern-go/reflect2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Decoding is nearly all the cost of judging a long history, and this decoder
// takes a fraction of the standard one's time.
var decoder = func() jsoniter.API {
	api := jsoniter.Config{CaseSensitive: true, DisallowUnknownFields: true}.Froze()
	api.RegisterExtension(jsoniter.DecoderExtension{reflect2.TypeOf(metav1.Time{}): timeDecoder{}})
	return api
}()

// decode leaves every doubtful line to the standard decoder, which has the last
// word. The fast one lets control characters through, and is lax in what it skips.
func decode(line []byte) (Record, error) {
	var fast, standard Record
	if !hasControl(bytes.TrimRight(line, "\r\n")) && decoder.Unmarshal(line, &fast) == nil {
		return fast, nil
	}
	err := json.Unmarshal(line, &standard)
	return standard, err
}

// hasControl reports whether any byte is below a space. It tests eight at a
// time: taking 0x20 from such a byte sets a top bit that was clear.
func hasControl(text []byte) bool {
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); (word-0x2020202020202020)&^word&0x8080808080808080 != 0 {
			return true
		}
	}
	return slices.ContainsFunc(text, func(b byte) bool { return b < ' ' })
}

// timeDecoder does what metav1.Time's UnmarshalJSON does, without starting the
// standard decoder for each of the dozen times in a status.
type timeDecoder struct{}

func (timeDecoder) Decode(into unsafe.Pointer, in *jsoniter.Iterator) {
	var at time.Time
	if !in.ReadNil() {
		parsed, err := time.Parse(time.RFC3339, in.ReadString())
		if err != nil {
			in.ReportError("reading a time", err.Error())
		}
		at = parsed.Local()
	}
	(*metav1.Time)(into).Time = at
}
