package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// The actions and details that the witness names itself. Package history has
// them too, but would bring the Kubernetes API into every probe.
const (
	start          = "start"
	term           = "term"
	exit           = "exit"
	fill           = "fill"
	volume         = "volume"
	devices        = "devices"
	readinessProbe = "readiness-probe"
	postStart      = "post-start"
	preStop        = "pre-stop"

	begin = "begin"
	pass  = "pass"
	fail  = "fail"
)

// journal is where one run of a container writes.
type journal struct {
	pod, container string
	run            int
	// self is the container's pipe, and begins the names of its other files.
	self string
	file *os.File
	// writing keeps a process's lines in the order of their times.
	writing sync.Mutex
}

func openJournal() (*journal, error) {
	dir := filepath.Dir(os.Args[0])
	j := &journal{pod: os.Getenv(protocol.PodEnv), container: os.Getenv(protocol.ContainerEnv)}
	if j.pod == "" || j.container == "" {
		return nil, fmt.Errorf("%s and %s must be set", protocol.PodEnv, protocol.ContainerEnv)
	}
	j.self = filepath.Join(dir, j.pod+"."+j.container)
	var err error
	j.file, err = os.OpenFile(filepath.Join(dir, "journal"), os.O_RDWR|os.O_APPEND, 0)
	return j, err
}

// log appends a line in one write, so that it cannot mix with another container's.
// A witness that cannot write goes on, since its death would look like the kubelet's doing.
func (j *journal) log(words ...string) {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.write(words...)
}

// logLast appends a line that none of this process follows.
func (j *journal) logLast(words ...string) {
	j.writing.Lock()
	j.write(words...)
}

func (j *journal) write(words ...string) {
	times, err := os.ReadFile("/proc/uptime")
	if err == nil {
		uptime, _, _ := strings.Cut(string(times), " ")
		_, err = fmt.Fprintln(j.file, uptime, j.pod, j.container, j.run, strings.Join(words, " "))
	}
	if err != nil {
		printError(err)
	}
}

// countRun finds which run is starting.
func (j *journal) countRun() error {
	j.run = 1
	for lines := bufio.NewReader(j.file); ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !strings.HasSuffix(line, " "+start+"\n") {
			continue
		}
		if fields := strings.Fields(line); len(fields) == 5 && fields[1] == j.pod && fields[2] == j.container {
			j.run++
		}
	}
}

// runFile tells probes and hooks which run they are of. It is beside the journal
// because the container's own files may be read-only, or outlive it in a volume.
// The mount namespace keeps two live containers of one name apart.
func (j *journal) runFile() string {
	namespace, _ := os.Readlink("/proc/self/ns/mnt") // Without it, the name alone will do.
	return j.self + ".run" + strings.Trim(namespace, "mnt:[]")
}

// announceRun lets probes and hooks begin. The lock ends with the process, so
// that what an earlier run left is never believed.
func (j *journal) announceRun() error {
	// An os.File would be closed, and unlocked, once it is garbage.
	fd, err := syscall.Open(j.runFile(), syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC|syscall.O_CLOEXEC, 0o644)
	if err == nil {
		_, err = syscall.Write(fd, []byte(strconv.Itoa(j.run)))
	}
	if err == nil {
		err = syscall.Flock(fd, syscall.LOCK_EX)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.runFile(), err)
	}
	return nil
}

// joinRun opens the journal for a probe or a hook, once its container has written its start.
func joinRun() (*journal, error) {
	j, err := openJournal()
	for again := time.Tick(20 * time.Millisecond); err == nil; <-again {
		if j.run, err = announcedRun(j.runFile()); j.run > 0 {
			break
		}
	}
	return j, err
}

// announcedRun returns 0 if no live container has announced its run.
func announcedRun(name string) (int, error) {
	file, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return 0, err
	}
	var run int
	_, err = fmt.Fscan(file, &run)
	return run, err
}

// answer returns what a spec last told a probe to say, or else its first answer.
func (j *journal) answer(action, first string) string {
	told, _ := os.ReadFile(j.self + "." + action) // It is absent until a spec gives one.
	return cmp.Or(strings.TrimSpace(string(told)), first)
}

// probe journals a probe, and reports whether it passes.
func (j *journal) probe(action, first string) bool {
	answer := j.answer(action, first)
	j.log(action, answer)
	return answer == pass
}
