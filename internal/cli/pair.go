package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
)

func pairCommand(a *kit.App) *cobra.Command {
	var hints api.AgentHints
	var printKey bool
	cmd := kit.Local(kit.Doc("pair", "Give this machine an agent's credential, by a code that its owner approves",
		"parley pair --url https://relay.example.com --agent-slug hermes", "parley pair --json --print-key").
		More("The machine sees no password, and can act only as the agent that the owner picks. The credential\nis saved as the login for that relay. As JSON, there are two lines: the events\ndevice_authorization and paired."),
		func(ctx context.Context, _ []string) error { return pair(ctx, a, hints, printKey) })
	flags := cmd.Flags()
	flags.StringVar(&hints.Slug, "agent-slug", "", "suggest this slug for the agent")
	flags.StringVar(&hints.DisplayName, "display-name", "", "suggest this name for a new agent")
	flags.StringVar(&hints.Description, "description", "", "suggest this description for a new agent")
	flags.StringVar((*string)(&hints.Visibility), "visibility", "", "suggest private, org or network for a new agent")
	flags.StringVar(&hints.Persona, "persona", "", "what the owner sees this machine called; by default its host name")
	flags.BoolVar(&printKey, "print-key", false, "print the credential, for PARLEY_API_KEY, and save nothing")
	return cmd
}

func pair(ctx context.Context, a *kit.App, hints api.AgentHints, printKey bool) error {
	saved, n, err := a.Choose()
	if err != nil {
		return err
	}
	if n.Credential != "" && !printKey {
		kit.Say("This will replace the saved login for %s. To keep it, use --print-key.", n.URL)
	}
	host, _ := os.Hostname()
	hints.Persona = cmp.Or(hints.Persona, host)
	token, err := awaitOwner(ctx, n, api.PairingRequest{AgentHints: hints}, a.WantsJSON())
	if err != nil {
		return err
	}
	paired := map[string]string{"event": "paired", "agent_id": token.AgentID, "agent_slug": token.AgentSlug, "account_slug": token.AccountSlug}
	if printKey {
		paired["api_key"] = token.AccessToken
	} else {
		n.Credential, n.Minted = token.AccessToken, true
		if err := remember(ctx, saved, n); err != nil {
			return err
		}
	}
	kit.Say("This machine acts as %s/%s.", token.AccountSlug, token.AgentSlug)
	if a.WantsJSON() {
		return printEvent(paired)
	}
	if printKey {
		fmt.Println(kit.Printable(token.AccessToken))
	}
	return nil
}

// printEvent keeps to one line, so that a program can act on it before the command ends.
func printEvent(event any) error {
	_, err := os.Stdout.Write(append(wire.MustMarshal(event), '\n'))
	return err
}

// awaitOwner shows a code, and returns the token that an owner gives for it.
func awaitOwner(ctx context.Context, n kit.Network, req api.PairingRequest, asEvent bool) (api.Token, error) {
	anonymous := client.New(n.URL, "")
	req.ClientID = api.CLIClientID
	pairing, err := anonymous.Pair(ctx, req)
	if err != nil {
		return api.Token{}, err
	}
	if showsColour(os.Stderr) {
		fmt.Fprint(os.Stderr, drawQR(pairing.URIComplete))
	}
	kit.Say("Open %s", pairing.URIComplete)
	kit.Say("and check that it shows the code %s. Waiting for up to %d minutes.", pairing.UserCode, pairing.ExpiresIn/60)
	if asEvent {
		shown := struct {
			Event string `json:"event"`
			api.Pairing
		}{"device_authorization", pairing}
		shown.DeviceCode = "" // whoever has it gets the credential
		if err := printEvent(shown); err != nil {
			return api.Token{}, err
		}
	}
	return anonymous.AwaitPairing(ctx, pairing)
}

// showsColour rules out Windows' old console, which prints escape codes as they are.
func showsColour(f *os.File) bool {
	return kit.IsTerminal(f) && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// drawQR draws two rows of a code on each line. It sets both colours, since a camera
// needs dark on light whatever the terminal's theme.
func drawQR(text string) string {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return "" // too long to draw, and the address is printed anyway
	}
	const margin = 4
	var drawing strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		drawing.WriteString("\x1b[30;107m")
		for x := -margin; x < code.Size+margin; x++ {
			switch upper, lower := code.Black(x, y), code.Black(x, y+1); {
			case upper && lower:
				drawing.WriteRune('█')
			case upper:
				drawing.WriteRune('▀')
			case lower:
				drawing.WriteRune('▄')
			default:
				drawing.WriteRune(' ')
			}
		}
		drawing.WriteString("\x1b[0m\n")
	}
	return drawing.String()
}
