// Command prebuild is the first step of `make build`. It compiles the witness
// for this machine's architecture, for podproof to embed.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"

	"github.com/podproof/podproof/internal/witness"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := witness.Prebuild(ctx, ".", runtime.GOARCH)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "prebuild:", err)
		os.Exit(1)
	}
}
