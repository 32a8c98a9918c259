package kit

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// Ask puts a question, and returns an error unless the answer on stdin is yes.
func Ask(ctx context.Context, question string) error {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	typed := make(chan string, 1)
	go func() { // the read cannot be interrupted, and ends with the process
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- line
	}()
	select {
	case line := <-typed:
		if !IsTerminal(os.Stdin) {
			fmt.Fprintln(os.Stderr) // nothing echoed the end of the line
		}
		switch strings.ToLower(strings.TrimSpace(line)) {
		case "y", "yes":
			return nil
		}
		if line == "" {
			return BadArgument("nothing was done: no answer came, so in a script add --yes")
		}
	case <-ctx.Done():
	}
	return Exitf(ExitNo, "nothing was done")
}
