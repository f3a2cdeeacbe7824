package main

import (
	"os"
	"os/exec"
	"time"
)

func runProbe(action, first string) error {
	j, err := joinRun()
	if err == nil && !j.probe(action, first) {
		return errFail
	}
	return err
}

func runHook(action string, command []string) error {
	j, err := joinRun()
	if err != nil {
		return err
	}
	j.log(action, begin)
	if len(command) > 0 {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			j.log(action, fail)
			return err
		}
	}
	j.log(action, pass)
	return nil
}

// pause is the command of a hook that only has to take time. Not every busybox
// can sleep for part of a second.
func pause(duration, answer string) error {
	d, err := time.ParseDuration(duration)
	if err != nil {
		return err
	}
	<-time.After(d)
	if answer != pass {
		return errFail
	}
	return nil
}
