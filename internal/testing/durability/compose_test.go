package durability

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// compose runs the services of docker-compose.yml as plain processes, with their own
// commands and environments but on free ports. It shows nothing about the images.
type compose struct {
	t         *testing.T
	variables map[string]string
	moved     *strings.Replacer
}

var variable = regexp.MustCompile(`\$\{(\w+):-([^}]*)\}`)

func (c compose) command(name string) *exec.Cmd {
	text := variable.ReplaceAllStringFunc(string(Must(os.ReadFile(filepath.Join(testenv.Root(), "docker-compose.yml")))(c.t)), func(use string) string {
		match := variable.FindStringSubmatch(use)
		return cmp.Or(c.variables[match[1]], match[2])
	})
	var file struct {
		Services map[string]struct {
			Entrypoint, Command []string
			Environment         map[string]string
		}
	}
	OK(c.t, yaml.Unmarshal([]byte(c.moved.Replace(text)), &file))
	service, binary := file.Services[name], testenv.Parley(c.t)
	if service.Entrypoint != nil {
		binary = Must(testenv.Build(c.t.TempDir(), "examples/"+service.Entrypoint[0]))(c.t)
	}
	cmd := exec.Command(binary, service.Command...)
	for name, value := range service.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// serve adds what the Dockerfile would.
func (c compose) serve(name, listen string) *testenv.Process {
	cmd := c.command(name)
	cmd.Env = append(cmd.Env, "PARLEY_LISTEN="+listen, "PARLEY_DATA="+c.t.TempDir())
	process := Must(testenv.Serve(cmd, c.t.Output()))(c.t)
	c.t.Cleanup(func() { _ = process.Stop(os.Kill) })
	return process
}

func freeAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", Must(testenv.FreePort())(t)) }

func signUp(t *testing.T, p *testenv.Process) string {
	return Must(client.New(p.URL, "").SignUp(t.Context(), api.SignupRequest{Email: "ada@example.com", Name: "Ada", Password: Password, Code: p.SetupCode}))(t).Token
}

func TestComposeRelayCallsItsGateway(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds binaries")
	}
	t.Parallel()
	relay, gateway := freeAddress(t), freeAddress(t)
	c := compose{t, map[string]string{}, strings.NewReplacer("127.0.0.1:8090", relay, "127.0.0.1:18800", gateway)}
	up := func() (down func()) {
		cmd := c.command("gateway")
		said := Must(cmd.StdoutPipe())(t)
		OK(t, cmd.Start())
		Must(said.Read(make([]byte, 1)))(t)
		return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}
	process := c.serve("relay", relay)
	owner, down := client.New(process.URL, signUp(t, process)), up()
	agent, err := owner.CreateAgent(t.Context(), api.AgentRequest{Slug: "recipes", CardURL: new("http://" + gateway), Visibility: new(api.Network)})
	down()
	OK(t, err)
	c.variables["GATEWAY_AGENT_ID"] = agent.ID
	defer up()()

	Must(owner.CreateAgent(t.Context(), api.AgentRequest{Slug: "hermes"}))(t)
	Must(owner.AddCapability(t.Context(), agent.ID, api.CapabilityRequest{Name: "suggest", PublicInvoke: new(true), PublicMonthlyQuota: new(1)}))(t)
	output := Must(owner.Call(t.Context(), api.InvokeRequest{From: "hermes", Agent: agent.ID, Capability: "suggest", Input: JSON(`{"ingredients":["rice"]}`)}))(t)
	Contains(t, string(output), "Soup of rice")
}

func TestComposeNodesShareOneDatabase(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds binaries")
	}
	t.Parallel()
	first, second := freeAddress(t), freeAddress(t)
	c := compose{t, map[string]string{"PARLEY_MASTER_KEY": auth.GenerateMasterKey(), "POSTGRES_PASSWORD": "pw"},
		strings.NewReplacer("127.0.0.1:8091", first, "postgres://parley:pw@postgres/parley", testenv.Database(t))}
	one, two := c.serve("node-1", first), c.serve("node-2", second)
	Equal(t, []string{two.URL, two.SetupCode}, []string{one.URL, one.SetupCode})
	Equal(t, Must(client.New("http://"+second, signUp(t, one)).Me(t.Context()))(t).User.IsAdmin, true)
}
