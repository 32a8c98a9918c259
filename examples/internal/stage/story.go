package stage

import (
	"context"
	"fmt"
)

// Step is one scene of an example.
type Step struct {
	Title string
	Run   func(context.Context) error
}

// Tell runs the steps in order, under numbered titles.
func Tell(ctx context.Context, steps ...Step) error {
	for i, step := range steps {
		fmt.Printf("%d. %s\n", i+1, step.Title)
		if err := step.Run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Show prints one line of a step.
func Show(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }
