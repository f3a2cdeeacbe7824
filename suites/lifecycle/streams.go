package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

const (
	server = "server"
	// rotatedAt is the default of containerLogMaxSize, and overflow prints more than that.
	rotatedAt = 10 << 20
	overflow  = `yes "$(printf %9999s)" | head -n 1100 >/proc/1/fd/1`
)

// streamed is what must come back by each way into a container.
var streamed = map[string]string{"attach": "typed\n", "port-forward": server + "\n", "rotated-log": "logged"}

// streams is the spec of lifecycle.logs-survive for what needs more rights, or a known size of log.
var streams = framework.Spec{
	Name: "streams", Workers: 1, Takes: 20 * time.Second, Needs: history.Disposable, Uncertified: true,
	UnlessNode: func(ctx context.Context, n *framework.Node) string {
		if size := string(n.Settings(ctx)["containerLogMaxSize"]); size != `"10Mi"` {
			return "the kubelet's containerLogMaxSize is not the default, or it does not say"
		}
		return ""
	},
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		pod := &v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{{Name: workload.Main, Stdin: true, Command: []string{"sh", "-c", "httpd -p 8080 -h /etc && exec cat"}}}}}
		pod.Name = server
		r.Need(ctx, until.Pods("Ready", history.State.Ready, r.Create(ctx, workload.From(pod).On(n.Name))...))
		n.Inject(ctx, node.KubeletRestart())
		n.Flush(ctx)
		found := map[string]string{
			"attach":       framework.Fact(r.Attach(ctx, server, workload.Main, streamed["attach"])),
			"port-forward": framework.Fact(r.GetForwarded(ctx, server, 8080, "/hostname")),
		}
		_, err := r.Exec(ctx, server, workload.Main, "sh", "-c", overflow)
		framework.Must(err)
		n.NoteWhen(ctx, server, func() map[string]string {
			found["rotated-log"] = framework.Fact(lastLineOnceRotated(ctx, r))
			return found
		}, func(found map[string]string) bool { return found["rotated-log"] == streamed["rotated-log"] })
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, way := range slices.Sorted(maps.Keys(streamed)) {
			j.Case(way, func(c *judge.Case) {
				c.Fault()
				found := c.Mark(server)
				c.Expect(found.Facts[way] == streamed[way], way+"-differs", c.StateAt(c.Pod(server), found.At),
					"After a kubelet restart, the %s of pod %q gives %q; expected %q.", way, server, found.Facts[way], streamed[way])
			})
		}
	},
}

// lastLineOnceRotated has the container print a line, and returns the last of its log. The API serves only the newest file of a log.
func lastLineOnceRotated(ctx context.Context, r *framework.Run) (string, error) {
	if _, err := r.Exec(ctx, server, workload.Main, "sh", "-c", `echo "$0" >/proc/1/fd/1`, streamed["rotated-log"]); err != nil {
		return "", err
	}
	log, err := r.Logs(ctx, server, workload.Main, false)
	if len(log) > rotatedAt {
		return "a log of over 10 MiB", err
	}
	log = strings.TrimSpace(log)
	return strings.TrimSpace(log[strings.LastIndex(log, "\n")+1:]), err
}
