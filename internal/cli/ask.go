package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// ask puts a question, and returns an error unless the answer on stdin is yes.
func ask(ctx context.Context, question string) error {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	typed := make(chan string, 1)
	go func() { // the read cannot be interrupted, and ends with the process
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- line
	}()
	select {
	case line := <-typed:
		if !isTerminal(os.Stdin) {
			fmt.Fprintln(os.Stderr) // nothing echoed the end of the line
		}
		switch strings.ToLower(strings.TrimSpace(line)) {
		case "y", "yes":
			return nil
		}
		if line == "" {
			return badArgument("nothing was done: no answer came, so in a script add --yes")
		}
	case <-ctx.Done():
	}
	return exitf(exitNo, "nothing was done")
}
