// Command kubetest2-tester-podproof is podproof as a tester of kubetest2's.
package main

import "github.com/podproof/podproof/internal/cli/kubetest2"

func main() { kubetest2.Main() }
