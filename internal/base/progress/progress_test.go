package progress_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/podproof/podproof/internal/base/progress"
)

func TestStep(t *testing.T) {
	for _, tc := range []struct {
		name  string
		takes time.Duration
		err   error
		want  string
	}{
		{"short", 2 * time.Second, nil, `
[01:05] Compiling ...
[01:07] Compiling: done in 2s
`},
		{"a long step never goes silent", 70 * time.Second, nil, `
[01:05] Compiling ...
[01:35] Compiling ... 30s so far
[02:05] Compiling ... 1m0s so far
[02:15] Compiling: done in 1m10s
`},
		{"a failed step is not done", time.Second, errors.New("no space left"), `
[01:05] Compiling ...
`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out strings.Builder
				log := progress.New(&out)
				<-time.After(65 * time.Second)

				err := log.Step("Compiling", func() error {
					<-time.After(tc.takes)
					return tc.err
				})
				if !errors.Is(err, tc.err) || err != nil && !strings.HasPrefix(err.Error(), "Compiling: ") {
					t.Errorf("Step = %v, want %v after the step's name", err, tc.err)
				}
				if got := "\n" + out.String(); got != tc.want {
					t.Errorf("it printed:%swant:%s", got, tc.want)
				}
			})
		})
	}
}
