package lockstep_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/programs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestWhatAProgramFindsOnItsHost(t *testing.T) {
	path := programs.Compile(t, "testdata/host.c")
	for _, act := range []string{"fill-pipes", "look-up-hosts", "know-itself"} {
		t.Run(act, func(t *testing.T) { programs.MustPass(t, programs.Play(t, 1, programs.Alone(path, act))) })
	}
	t.Run("each way to randomness follows from the seed", func(t *testing.T) {
		draw := func(seed uint64) []string {
			result := programs.Play(t, seed, programs.Alone(path, "draw"))
			programs.MustPass(t, result)
			return strings.Fields(result.Programs[0].Output)
		}
		one, again, other := draw(1), draw(1), draw(2)
		repeats := func(word string) bool { return slices.Contains(other, word) }
		if len(one) != 5 || !slices.Equal(one, again) || slices.ContainsFunc(one, repeats) {
			t.Errorf("seed 1 gave %v and %v, and seed 2 %v", one, again, other)
		}
	})
	t.Run("shared memory is its host's, and ends with that or the run", func(t *testing.T) {
		programs.MustPass(t, programs.Play(t, 1, func(r *script.Run) []*script.Program {
			r.Await(programs.Start(r, "H0", path, "create-object").Task())
			r.Await(programs.Start(r, "H1", path, "create-object").Task())
			r.Await(programs.Start(r, "H0", path, "take-object").Task())
			r.Host("H1").Node().Reboot(vtime.Millisecond)
			r.Sleep(vtime.Second)
			return []*script.Program{programs.Start(r, "H1", path, "create-object")}
		}))
		links, _ := filepath.Glob("/proc/self/fd/*")
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.Contains(target, "ibsim-shm") {
				t.Errorf("%s is still open", target)
			}
		}
	})
}

func TestThePrivateNetwork(t *testing.T) {
	path := programs.Compile(t, "testdata/sockets.c", "-lrdmacm")
	pair := func(t *testing.T, server, client string) {
		programs.MustPass(t, programs.Play(t, 1, func(r *script.Run) []*script.Program {
			return []*script.Program{programs.Start(r, "H0", path, server), programs.Start(r, "H1", path, client)}
		}))
	}
	// survivorOf returns the output of a client whose server ends, and is then replaced.
	survivorOf := func(t *testing.T, end func(*script.Run, *script.Program)) string {
		result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
			server := programs.Start(r, "H2", path, "serve-for-ever")
			client := programs.Start(r, "H1", path, "outlive")
			r.Sleep(10 * vtime.Millisecond)
			end(r, server)
			r.Sleep(vtime.Second)
			return []*script.Program{client, programs.Start(r, "H2", path, "serve")}
		})
		programs.MustPass(t, result)
		return result.Programs[1].Output
	}

	t.Run("a dead host sends no FIN, and frees its ports", func(t *testing.T) {
		reboot := func(r *script.Run, _ *script.Program) { r.Host("H2").Node().Reboot(vtime.Millisecond) }
		wantText(t, "output", survivorOf(t, reboot), "0 closed")
	})
	t.Run("a program that is killed closes its connections", func(t *testing.T) {
		kill := func(_ *script.Run, server *script.Program) { server.Kill() }
		wantText(t, "output", survivorOf(t, kill), "2 closed")
	})
	t.Run("a server on loopback is found only as localhost", func(t *testing.T) { pair(t, "serve-loopback", "visit-loopback") })
	t.Run("UDP connects before its peer exists", func(t *testing.T) { pair(t, "echo-late", "connect-early") })
	t.Run("a connect that must not block is soon refused", func(t *testing.T) {
		programs.MustPass(t, programs.Play(t, 1, programs.Alone(path, "connect-without-blocking")))
	})
	t.Run("the CM's wildcard of IPv6 takes a request over IPv4", func(t *testing.T) {
		programs.Need(t, "rdma_client")
		programs.MustPass(t, programs.Play(t, 1, func(r *script.Run) []*script.Program {
			server := programs.Start(r, "H0", path, "listen-on-ipv6")
			client := programs.Start(r, "H1", "rdma_client", "-s", "H0", "-p", "7000")
			r.Await(server.Task())
			client.Kill()
			return nil
		}))
	})
}
