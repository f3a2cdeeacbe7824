package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// container is one run of a container's program.
type container struct {
	*journal
	listeners []*listener
	markers   []marker
}

// runContainer journals its start, and then does as its variables say for this
// run, or as it is told. It returns only if it cannot start.
func runContainer() error {
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	if os.Getpid() == 1 {
		// Go would end on signals that a first process does not get unless it asks.
		// Ignoring SIGCHLD reaps what hooks leave behind.
		signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGCHLD)
	}
	j, err := openJournal()
	if err != nil {
		return err
	}
	c := container{journal: j}
	// This comes early, as the kubelet calls an HTTP postStart hook at once, and only once.
	if c.listeners, err = listen(j); err != nil {
		return err
	}
	if err := errors.Join(serveAnswers(), c.countRun()); err != nil {
		return err
	}
	code, err := plannedExit(c.run)
	if err != nil {
		return err
	}
	written, err := openPipe(c.self)
	if err != nil {
		return err
	}

	c.log(start)
	c.logDevices()
	c.markVolumes()
	if code >= 0 {
		c.quit(code)
	}
	if err := c.announceRun(); err != nil {
		return err
	}
	for tick := time.Tick(time.Second); ; {
		for _, l := range c.listeners {
			l.update()
		}
		select {
		case <-terms:
			c.terminate()
		case <-written:
			c.followOrder()
		case <-tick:
			c.checkVolumes()
			c.followOrder()
		}
	}
}

// plannedExit returns the exit code of a run, which is negative if it waits.
func plannedExit(run int) (int, error) {
	codes := strings.Fields(os.Getenv(protocol.RunsEnv))
	if len(codes) == 0 {
		return -1, nil
	}
	return strconv.Atoi(codes[min(run, len(codes))-1])
}

// openPipe holds the container's pipe open, which shows that it is alive. The
// pipe only wakes it: what is to be done is in files.
func openPipe(name string) (<-chan struct{}, error) {
	if err := syscall.Mkfifo(name, 0o644); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("making %s: %w", name, err)
	}
	pipe, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	written := make(chan struct{})
	go func() {
		for buffer := make([]byte, 64); ; written <- struct{}{} {
			if _, err := pipe.Read(buffer); err != nil {
				printError(err)
				return
			}
		}
	}()
	return written, nil
}

func (c *container) quit(code int) {
	c.checkVolumes()
	c.logLast(exit, strconv.Itoa(code))
	os.Exit(code)
}

func (c *container) terminate() {
	c.log(term)
	if os.Getenv(protocol.LingerEnv) == "" {
		c.quit(128 + int(syscall.SIGTERM))
	}
	draft := c.self + ".lingering"
	if err := errors.Join(os.WriteFile(draft, []byte(fail+"\n"), 0o644), os.Rename(draft, c.self+"."+readinessProbe)); err != nil {
		printError(err)
	}
}

func (c *container) followOrder() {
	// Taking the order first spares one that arrives while this one is read.
	taken := c.self + ".taken"
	if os.Rename(c.self+".order", taken) != nil {
		return
	}
	var action string
	var argument int
	order, err := os.ReadFile(taken)
	if err == nil {
		_, err = fmt.Sscan(string(order), &action, &argument)
	}
	switch {
	case err != nil:
	case action == exit:
		c.quit(argument)
	case action == fill:
		if err = takeMemory(argument); err == nil {
			c.log(fill, strconv.Itoa(argument))
		}
	default:
		err = errors.New("there is no such action")
	}
	if err != nil {
		printError(fmt.Errorf("the order %q: %w", order, err))
	}
}

// takeMemory writes to a tmpfs, whose pages count against the container and cannot be dropped.
func takeMemory(mebibytes int) error {
	file, err := os.Create(cmp.Or(os.Getenv(protocol.FillEnv), "/dev/shm/fill"))
	if err != nil {
		return err
	}
	zeros := make([]byte, 64<<10)
	for left := mebibytes << 20; left > 0 && err == nil; left -= len(zeros) {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Close())
}
