package host

import (
	"os"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/command"
)

// The limit is lowered in a user namespace that the test makes, and runs itself in.
func TestALowInotifyLimitIsFound(t *testing.T) {
	const inside = "PODPROOF_TEST_INOTIFY"
	if os.Getenv(inside) != "" {
		if limit := ReadInotify(); limit.Instances != 100 || !strings.Contains(limit.Advice(6), "is 100") {
			t.Errorf("got %+v and the advice %q", limit, limit.Advice(6))
		}
		return
	}
	if _, err := command.Run(t.Context(), "unshare", "--map-root-user", "test", "-w", "/proc/sys/user/max_inotify_instances"); err != nil {
		t.Skip("it needs user namespaces:", err)
	}
	t.Setenv(inside, "yes")
	const script = `echo 100 >/proc/sys/user/max_inotify_instances; exec "$0" -test.run "$1"`
	if _, err := command.Run(t.Context(), "unshare", "--map-root-user", "sh", "-ec", script, os.Args[0], t.Name()); err != nil {
		t.Error(err)
	}
}
