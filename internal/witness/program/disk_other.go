//go:build !linux

package main

import "errors"

func dropWrites(string, string) error { return errors.ErrUnsupported }
