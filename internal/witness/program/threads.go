package main

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"time"
)

// holdThreads keeps threads, each of which takes a process ID, until the program is ended.
func holdThreads(number string) error {
	count, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	debug.SetMaxThreads(2*count + 1000)
	for range count {
		go func() {
			runtime.LockOSThread()
			select {}
		}()
	}
	<-time.After(time.Hour)
	return nil
}
