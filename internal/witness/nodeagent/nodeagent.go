// Package nodeagent is the node's side of package agent. It runs the scripts
// that the runner leaves in ConfigMaps, and puts what they print beside them.
// It needs the API server and nothing else.
package nodeagent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// AddressLabel says which agent a ConfigMap is for. The answer takes it off.
	AddressLabel = "podproof.io/agent"
	// Everyone is the address of the heartbeat.
	Everyone = "all"
	// Last begins the name of a request after whose answer the agent ends.
	Last = "leave"
)

// The keys of the ConfigMaps. Script, Out and Err are binary data.
const (
	// Beat changes for as long as the runner lives.
	Beat   = "beat"
	Script = "script"
	// Status is OK, or how the script failed.
	Status = "status"
	OK     = "ok"
	Out    = "out"
	Err    = "err"
)

// An answer has the end of what a script printed, and must fit in a ConfigMap's 1 MiB.
const outLimit, errLimit = 600_000, 100_000

// errSilence is why an agent ends without being asked to.
var errSilence = errors.New("the runner has fallen silent")

// Settings is all that an agent knows.
type Settings struct {
	Namespace, ID, Node string
	// TaintPrefix begins the keys of the run's taints. It is empty for a run that sets none.
	TaintPrefix string
	// Patience is how long it outlives the last heartbeat.
	Patience time.Duration
	// Token and CA come from the pod that launches it, and Server and Address from Connect.
	Token, CA, Server, Address string
}

type configMap struct {
	Metadata struct {
		Name string `json:"name,omitempty"`
		// Labels is null in an answer, which removes them.
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Data       map[string]string `json:"data"`
	BinaryData map[string][]byte `json:"binaryData"`
}

// Serve answers requests until the last one, or until the runner falls silent.
// The scripts run in dir.
func Serve(ctx context.Context, s Settings, dir string) error {
	serving, end := context.WithCancelCause(ctx)
	defer end(nil)
	a := newAPI(s)
	silence := time.AfterFunc(s.Patience, func() { end(errSilence) })
	defer silence.Stop()
	// A watch that begins again repeats the heartbeat, and all that is unanswered.
	beat, heard, begun := "", time.Now(), map[string]bool{}
	receive := func(c configMap) {
		if now := c.Data[Beat]; now != "" && now != beat {
			beat, heard = now, time.Now()
			silence.Reset(s.Patience)
		}
		if c.BinaryData[Script] == nil || begun[c.Metadata.Name] {
			return
		}
		begun[c.Metadata.Name] = true
		go func() {
			if err := a.answer(serving, c, dir); err != nil {
				log.Print(err)
			}
			if strings.HasPrefix(c.Metadata.Name, Last) {
				end(nil)
			}
		}()
	}
	for serving.Err() == nil {
		if err := a.watch(serving, receive); err != nil && pause(serving) {
			log.Print(err)
		}
		if time.Since(heard) > s.Patience/3 {
			a.address.Store("") // The server may have moved.
		}
	}
	switch {
	case !errors.Is(context.Cause(serving), errSilence):
		return nil
	case s.TaintPrefix == "":
		return errSilence
	}
	return errors.Join(errSilence, a.untaint(ctx))
}

func (a *api) configMaps() string {
	return "/api/v1/namespaces/" + a.Namespace + "/configmaps"
}

// watch lasts 10 seconds, so that a connection that broke in silence is soon replaced.
func (a *api) watch(ctx context.Context, receive func(configMap)) error {
	query := "?watch=1&timeoutSeconds=10&labelSelector=" + url.QueryEscape(AddressLabel+" in ("+a.ID+","+Everyone+")")
	return a.call(ctx, a.configMaps()+query, nil, func(events *json.Decoder) error {
		for {
			var event struct {
				Type   string
				Object configMap
			}
			switch err := events.Decode(&event); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case event.Type == "ERROR":
				return errors.New("the watch ended with an error")
			case event.Type != "DELETED":
				receive(event.Object)
			}
		}
	})
}

func (a *api) answer(ctx context.Context, request configMap, dir string) error {
	answer := configMap{Data: map[string]string{Status: OK}, BinaryData: map[string][]byte{}}
	if err := run(request.BinaryData[Script], dir, answer.BinaryData); err != nil {
		answer.Data[Status] = err.Error()
	}
	patch, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return retry(ctx, func() error { return a.call(ctx, a.configMaps()+"/"+request.Metadata.Name, patch, nil) })
}

// run puts what a script prints in printed. That goes through files, since a
// process that the script leaves running would keep a pipe open.
func run(script []byte, dir string, printed map[string][]byte) error {
	work, err := os.MkdirTemp(dir, "request-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	stdout, outErr := os.Create(filepath.Join(work, Out))
	stderr, errErr := os.Create(filepath.Join(work, Err))
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	file := filepath.Join(work, Script)
	if err := errors.Join(outErr, errErr, os.WriteFile(file, script, 0o600)); err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", "-e", file)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, stderr
	if err = cmd.Run(); err != nil {
		printed[Err], errErr = tail(stderr, errLimit)
	}
	printed[Out], outErr = tail(stdout, outLimit)
	return errors.Join(err, outErr, errErr)
}

func tail(file *os.File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
}
