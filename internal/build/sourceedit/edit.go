// Package sourceedit changes a scratch copy of the Kubernetes module. An
// edit finds its place by names alone, so it needs no copy of the code around it.
package sourceedit

import "slices"

// Hole stands, in the code of a wrapping edit, for the expression it wraps.
const Hole = "$"

// Func is a function to edit.
type Func struct {
	// File is its path in the Kubernetes module.
	File string
	// Name is "Function" or "Type.Method".
	Name string
}

// position says where an edit's code goes.
type position int

const (
	atStart position = iota
	before
	after
	around
)

// Edit adds code to a function. Its place is found in the source as it was
// before any edit, so no edit can move or hide another's.
type Edit struct {
	// Code is what the edit adds.
	Code string

	fn       Func
	position position
	name     string
	// nth and argument count from 1. Zero means the only use, and all of it.
	nth, argument int
	imports       []string
}

// AtStart puts statements first in the function.
func (f Func) AtStart(code string) Edit {
	return Edit{Code: code, fn: f, position: atStart}
}

// Before puts statements before the one that uses a name, such as "sort.Sort".
func (f Func) Before(name, code string) Edit {
	return Edit{Code: code, fn: f, position: before, name: name}
}

// After puts statements after the one that uses a name.
func (f Func) After(name, code string) Edit {
	return Edit{Code: code, fn: f, position: after, name: name}
}

// Wrap puts code around a use of a name, or around the call if it is called.
// The code has one Hole.
func (f Func) Wrap(name, code string) Edit {
	return Edit{Code: code, fn: f, position: around, name: name}
}

// WrapArgument puts code around the nth argument of a call, counting from 1.
func (f Func) WrapArgument(call string, n int, code string) Edit {
	return Edit{Code: code, fn: f, position: around, name: call, argument: n}
}

// Nth picks one of several uses of the edit's name, counting from 1.
func (e Edit) Nth(n int) Edit {
	e.nth = n
	return e
}

// Importing names packages that the edit's code needs.
func (e Edit) Importing(paths ...string) Edit {
	e.imports = slices.Concat(e.imports, paths)
	return e
}
