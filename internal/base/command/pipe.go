package command

import (
	"cmp"
	"errors"
	"io"
	"os/exec"
)

type pipe struct {
	io.WriteCloser
	out io.Reader
	cmd *exec.Cmd
}

// Pipe starts cmd, and returns its standard input and output as one. Closing it
// closes the input. Reading ends with the program's failure, if it failed.
func Pipe(cmd *exec.Cmd) (io.ReadWriteCloser, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return pipe{in, out, cmd}, cmd.Start()
}

func (p pipe) Read(into []byte) (int, error) {
	n, err := p.out.Read(into)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(p.cmd.Wait(), err)
	}
	return n, err
}
