package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
)

const browserPatience = 10 * time.Minute

// hasBrowser guesses whether a browser that is opened here would be seen by the user.
func hasBrowser() bool {
	switch {
	case os.Getenv("BROWSER") != "":
		return true
	case os.Getenv("SSH_CONNECTION") != "":
		return false
	}
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

func openBrowser(address string) error {
	chosen := os.Getenv("BROWSER")
	command := strings.Fields(chosen)
	switch _, notAProgram := exec.LookPath(chosen); {
	case notAProgram == nil: // its path may have spaces
		command = []string{chosen}
	case len(command) > 0:
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		command = []string{"xdg-open"}
	}
	cmd := exec.Command(command[0], append(command[1:], address)...) // with no context, since the browser outlives the login
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// loginByBrowser signs in by OAuth, with the code coming back to a port on this machine.
func loginByBrowser(ctx context.Context, a *kit.App, open bool) error {
	saved, n, err := a.Choose()
	if err != nil {
		return err
	}
	anonymous := client.New(n.URL, "")
	page, err := anonymous.AuthorizationEndpoint(ctx)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("listen for the browser: %w; try --method device", err)
	}
	flow := oauth2.Config{
		ClientID: api.CLIClientID, Scopes: []string{api.OwnerScope}, Endpoint: oauth2.Endpoint{AuthURL: page},
		RedirectURL: "http://" + listener.Addr().String() + "/callback",
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	address := flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
	kit.Say("Sign in at %s", address)
	if open && openBrowser(address) != nil {
		kit.Say("No browser could be opened. Open that address on this machine, or use --method device.")
	}
	code, err := awaitCode(ctx, listener, state)
	if err != nil {
		return err
	}
	token, err := anonymous.Token(ctx, api.TokenRequest{
		GrantType: api.CodeGrant, ClientID: flow.ClientID, Code: code, CodeVerifier: verifier, RedirectURI: flow.RedirectURL,
	})
	if err != nil {
		return err
	}
	return adopt(ctx, a, saved, n, token.AccessToken, true)
}

// awaitCode serves the redirect. Any page can send the browser here, so one without the state is ignored.
func awaitCode(ctx context.Context, listener net.Listener, state string) (string, error) {
	answers := make(chan url.Values, 1)
	callback := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the sign-in that parley is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Parley has your answer. You can close this tab, and go back to the terminal.")
		select {
		case answers <- query:
		default:
		}
	})}
	go callback.Serve(listener) //nolint:errcheck // it ends by being shut down
	defer func() {
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = callback.Shutdown(grace) // the browser may be holding a spare connection
	}()
	select {
	case query := <-answers:
		if query.Get("code") == "" {
			return "", fmt.Errorf("the sign-in was refused: %s", cmp.Or(query.Get("error_description"), query.Get("error")))
		}
		return query.Get("code"), nil
	case <-time.After(browserPatience):
		return "", errors.New("the browser did not come back; if it is on another machine, use --method device")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func loginByDevice(ctx context.Context, a *kit.App) error {
	saved, n, err := a.Choose()
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	token, err := awaitOwner(ctx, n, api.PairingRequest{Scope: api.OwnerScope, Persona: "Parley CLI on " + host}, false)
	if err != nil {
		return err
	}
	return adopt(ctx, a, saved, n, token.AccessToken, true)
}
