// Command podproof checks what Kubernetes does to pods when a kubelet restarts,
// a node loses power or something disrupts them.
package main

import "github.com/podproof/podproof/internal/cli"

func main() { cli.Main() }
