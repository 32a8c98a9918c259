package durability

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func checkUnavailable(t *testing.T, r *rig, err error) {
	t.Helper()
	Refused(t, err, api.Unavailable)
	refusal, _ := errors.AsType[*api.Error](err)
	Equal(t, []bool{refusal.Retryable, r.ready()}, []bool{true, false})
}

// sendUntilRefused returns the inputs of the calls that were acknowledged first, by id.
func sendUntilRefused(t *testing.T, r *rig, size int) map[string]string {
	t.Helper()
	acknowledged, noise := map[string]string{}, make([]byte, size)
	for range 2000 {
		rand.Read(noise)
		input := `"` + base64.StdEncoding.EncodeToString(noise) + `"`
		answer, err := r.via(0).Invoke(t.Context(), r.request(r.target, input), 0)
		if err != nil {
			checkUnavailable(t, r, err)
			return acknowledged
		}
		acknowledged[answer.InvocationID] = input
	}
	t.Fatal("no call was refused")
	return nil
}

func checkRecovery(t *testing.T, r *rig, acknowledged map[string]string) {
	t.Helper()
	Eventually(t, "the node is ready again", r.ready)
	acknowledged[Must(r.via(0).Invoke(t.Context(), r.request(r.target, `1`), 0))(t).InvocationID] = `1`
	r.nodes[0].kill()
	r.nodes[0].start()
	for id, input := range acknowledged {
		Equal(t, string(Must(r.via(0).Invocation(t.Context(), id, 0))(t).Input) == input, true)
	}
}

// smallDisk mounts a file system of 16 MiB.
func smallDisk(t *testing.T) string {
	dir := Must(os.MkdirTemp("", "parley-disk-"))(t)
	t.Cleanup(func() { OK(t, os.Remove(dir)) })
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("it takes root on Linux to mount a disk to fill: %s", output)
	}
	t.Cleanup(func() { OK(t, exec.Command("umount", "--lazy", dir).Run()) })
	return dir
}

func TestFullDiskAcknowledgesNothingAndRecovers(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		disk := smallDisk(t)
		ballast := filepath.Join(disk, "ballast")
		OK(t, os.WriteFile(ballast, make([]byte, 8<<20), 0o600))
		var r *rig
		if engine == storetest.Bolt {
			r = newRig(t, []string{"--data", filepath.Join(disk, "data")}, 1)
		} else {
			url, space := testenv.OwnCluster(t).URL, filepath.Join(disk, "space")
			r = newRig(t, []string{"--database-url", url}, 1)
			OK(t, exec.Command("install", "-d", "-o", "postgres", space).Run())
			testenv.SQL(t, url, fmt.Sprintf("CREATE TABLESPACE small LOCATION '%s'", space))
			testenv.SQL(t, url, "ALTER TABLE payloads SET TABLESPACE small")
		}
		acknowledged := sendUntilRefused(t, r, 200<<10)
		Equal(t, len(r.history()), len(acknowledged)) // and it can still be read
		OK(t, os.Remove(ballast))
		checkRecovery(t, r, acknowledged)
	})
}

// bbolt syncs twice in a commit, and a failure of the second leaves the most in doubt.
func TestFailingSyncAcknowledgesNothingAndRecovers(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("strace"); err != nil {
		testenv.Missing(t, "install strace (Debian: apt-get install strace)")
	}
	for _, when := range []string{"1+", "2+2"} {
		t.Run(when, func(t *testing.T) {
			r := newRig(t, []string{"--data", t.TempDir()}, 1)
			fault := exec.Command("strace", "-f", "-o", os.DevNull, "-p", fmt.Sprint(r.nodes[0].Pid), "-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO:when="+when)
			said := Must(fault.StderrPipe())(t)
			OK(t, fault.Start())
			if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "attached") {
				t.Skipf("strace cannot attach here: %s", line)
			}
			acknowledged := sendUntilRefused(t, r, 10)
			OK(t, fault.Process.Signal(os.Interrupt))
			_ = fault.Wait() // it ends by the signal
			checkRecovery(t, r, acknowledged)
		})
	}
}
