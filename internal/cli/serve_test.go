package cli_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// serveWith starts a relay on a loopback port, with more variables in its environment.
func serveWith(t *testing.T, cmd *exec.Cmd, env ...string) (*testenv.Process, error) {
	cmd.Env = append(os.Environ(), "PARLEY_LISTEN=127.0.0.1:0", "PARLEY_DATA="+t.TempDir())
	cmd.Env = append(cmd.Env, env...)
	process, err := testenv.Serve(cmd, io.Discard)
	if err == nil {
		t.Cleanup(func() { _ = process.Stop(os.Kill) })
	}
	return process, err
}

func TestServeRefusesPlainHTTPWhereTLSWasMeant(t *testing.T) {
	t.Parallel()
	half := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(half, "cert"), nil, 0o600))
	for _, c := range []struct {
		flags, env []string
		says       string
	}{
		{env: []string{"PARLEY_TLS_CERT=", "PARLEY_TLS_KEY= "}, says: "set but empty"},
		{flags: []string{"--tls-cert", "", "--tls-key", ""}, says: "set but empty"},
		{env: []string{"PARLEY_TLS_KEY=key.pem"}, says: "go together"},
		{env: []string{"CREDENTIALS_DIRECTORY=" + half}, says: "go together"},
		{env: []string{"PARLEY_TLS_CERT=%d/cert", "PARLEY_TLS_KEY=%d/key"}, says: "%d/cert"},
		{env: []string{"PARLEY_LISTEN=127.0.0.1:443"}, says: "expect HTTPS"},
		{env: []string{"PARLEY_LISTEN=127.0.0.1:https", "PARLEY_PUBLIC_URL=https://relay.example.com"}, says: "expect HTTPS"},
		{env: []string{"PARLEY_LISTEN=127.0.0.1:8443", "PARLEY_PUBLIC_URL=https://localhost:8443"}, says: "expect HTTPS"},
	} {
		_, err := serveWith(t, exec.Command("parley", append([]string{"serve"}, c.flags...)...), c.env...)
		if err == nil {
			t.Fatalf("it serves with %q %q", c.flags, c.env)
		}
		Contains(t, err.Error(), c.says)
	}
	// A proxy on another port is the usual way.
	Must(serveWith(t, exec.Command("parley", "serve"), "PARLEY_PUBLIC_URL=https://relay.example.com"))(t)
}

func TestServeUsesTheCertificateThatSystemdHandsIt(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	lender.Close()
	pair, dir := lender.TLS.Certificates[0], t.TempDir()
	for name, block := range map[string]*pem.Block{
		"cert": {Type: "CERTIFICATE", Bytes: pair.Certificate[0]},
		"key":  {Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)},
	} {
		OK(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	relay := Must(serveWith(t, exec.Command("parley", "serve"), "CREDENTIALS_DIRECTORY="+dir))(t)
	resp, err := lender.Client().Get(relay.URL + "/readyz")
	OK(t, err)
	defer resp.Body.Close()
	Equal(t, []any{resp.StatusCode, resp.TLS != nil}, []any{http.StatusOK, true})
}

func TestServeStartsWithLittleAddressSpace(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("this needs ulimit -v, and a binary built without the race detector")
	}
	t.Parallel()
	for _, kib := range []string{"4000000", "2000000"} {
		relay := Must(serveWith(t, exec.Command("sh", "-c", `ulimit -v "$1" && exec "$2" serve`, "sh", kib, testenv.Parley(t))))(t)
		resp, err := http.Get(relay.URL + "/readyz")
		OK(t, err)
		OK(t, resp.Body.Close())
		Equal(t, resp.StatusCode, http.StatusOK)
	}
}
