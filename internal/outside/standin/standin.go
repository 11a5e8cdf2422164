// Package standin has the library that takes the place of libibverbs, librdmacm, libefa and libmlx5 in a real program.
// Its C source is in c/. It holds no protocol: it passes each call to ibsim, and keeps the program in virtual time.
package standin

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ibsim/ibsim/internal/base/cache"
	"github.com/ibsim/ibsim/internal/base/wholefile"
)

//go:embed c/*.c c/*.h
var sources embed.FS

const codeFile = "libibsim.so"

// A shell has the name and the symbol versions of a real library, so that the loader looks no further. The code is in codeFile.
type shell struct {
	file, versionPrefix string
	moreVersions        []string
}

func shells() []shell {
	return []shell{
		{"libibverbs.so.1", "IBVERBS", []string{"IBVERBS_PRIVATE_34", "IBVERBS_PRIVATE_57", "IBVERBS_PRIVATE_59"}},
		{"librdmacm.so.1", "RDMACM", nil},
		{"libefa.so.1", "EFA", nil},
		{"libmlx5.so.1", "MLX5", nil},
	}
}

func (s shell) versionScript() []byte {
	const minorVersions = 64 // far more than any of them has had
	var script []byte
	for minor := range minorVersions {
		script = fmt.Appendf(script, "%s_1.%d {};\n", s.versionPrefix, minor)
	}
	for _, version := range s.moreVersions {
		script = fmt.Appendf(script, "%s {};\n", version)
	}
	return script
}

// Library is the folder of a built stand-in.
type Library string

// Build returns the stand-in. It compiles that with the user's compiler and headers, unless the cache has it.
func Build() (Library, error) { return built() }

var built = sync.OnceValues(func() (Library, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("real programs run only on Linux")
	}
	entry, err := cache.Use(fmt.Sprintf("stand-in-%.8x", buildKey()))
	if err != nil {
		return "", fmt.Errorf("cannot build the stand-in for libibverbs: %w", err)
	}
	dir := filepath.Join(entry, "lib")
	if strings.ContainsAny(dir, " :") {
		return "", fmt.Errorf("LD_PRELOAD cannot name %q, which has a space or a colon: set XDG_CACHE_HOME to another folder", dir)
	}
	if !wholefile.Exists(dir) {
		err = compileInto(dir)
	}
	if err != nil && !wholefile.Exists(dir) { // another process may have been quicker
		return "", err
	}
	return Library(dir), nil
})

func compiler() []string {
	if words := strings.Fields(os.Getenv("CC")); len(words) > 0 {
		return words
	}
	return []string{"cc"}
}

// buildKey leaves the headers out: what the stand-in takes from them is rdma-core's ABI, which does not change.
func buildKey() []byte {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, runtime.GOARCH, compiler(), shells(), compileFlags())
	files, _ := fs.Glob(sources, "c/*") // the pattern is valid
	for _, name := range files {
		text, _ := sources.ReadFile(name) // Glob has found it
		_, _ = fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
	}
	return hash.Sum(nil)
}

func compileFlags() []string {
	return []string{"-std=gnu11", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-O2", "-g", "-fPIC", "-fexceptions", "-fvisibility=hidden", "-shared", "-pthread"}
}

// compileInto makes a folder that appears whole or not at all.
func compileInto(dir string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // empty, unless something failed
	draft := filepath.Join(scratch, "lib")
	if err := errors.Join(os.CopyFS(draft, sources), layOutSysfs(filepath.Join(draft, "sys"))); err != nil {
		return err
	}
	files, _ := fs.Glob(sources, "c/*.c") // the pattern is valid
	if err := compile(draft, append(files, "-o", codeFile, "-Wl,-soname,"+codeFile, "-ldl", "-lrt")...); err != nil {
		return err
	}
	for _, s := range shells() {
		script := s.file + ".map"
		if err := os.WriteFile(filepath.Join(draft, script), s.versionScript(), 0o666); err != nil {
			return err
		}
		// It needs the code, so that dlsym finds that through a handle of the shell.
		err := compile(draft, "-o", s.file, "-Wl,-soname,"+s.file+",--version-script,"+script+",--no-as-needed", codeFile)
		if err != nil {
			return err
		}
	}
	return os.Rename(draft, dir)
}

const whatToInstall = "real programs need a C compiler and rdma-core's headers. " +
	"Install gcc, libibverbs-dev and librdmacm-dev (on Fedora and Red Hat, gcc and rdma-core-devel), or name a compiler in CC"

func compile(dir string, arguments ...string) error {
	words := append(append(compiler(), compileFlags()...), arguments...)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "error") {
			return fmt.Errorf("%s. The compiler said: %s", whatToInstall, strings.TrimSpace(line))
		}
	}
	return fmt.Errorf("%s (%w)", whatToInstall, err)
}

// layOutSysfs makes what libfabric's EFA provider must find before it lists a device.
func layOutSysfs(root string) error {
	const pciAddress = "0000:00:06.0"
	var errs []error
	for _, dir := range []string{"class/infiniband", "class/infiniband_verbs", "drivers/efa", pciAddress} {
		errs = append(errs, os.MkdirAll(filepath.Join(root, dir), 0o777))
	}
	return errors.Join(append(errs,
		os.WriteFile(filepath.Join(root, "class/infiniband_verbs/abi_version"), []byte("6\n"), 0o666),
		os.Symlink("../../"+pciAddress, filepath.Join(root, "class/infiniband/device")),
		os.Symlink("../drivers/efa", filepath.Join(root, pciAddress, "driver")))...)
}

// Environment returns ibsim's own environment, some settings on top of it, and what loads the stand-in. A later entry overrides an earlier one.
func (l Library) Environment(settings []string) []string {
	env := append(os.Environ(),
		"FI_EFA_ENABLE_SHM_TRANSFER=0", // the shm provider needs locks that processes share
		// Debian's libfabric loads two libraries that would write a file when a program crashes.
		"IPATH_NO_BACKTRACE=1", "HFI_NO_BACKTRACE=1")
	env = append(env, settings...)
	preload := strings.Fields(valueIn(env, "LD_PRELOAD"))
	preload = append(preload, filepath.Join(string(l), codeFile))
	for _, s := range shells() {
		preload = append(preload, filepath.Join(string(l), s.file))
	}
	return append(env, "LD_PRELOAD="+strings.Join(preload, " "), "SYSFS_PATH="+filepath.Join(string(l), "sys"),
		"ASAN_OPTIONS=verify_asan_link_order=0:"+valueIn(env, "ASAN_OPTIONS")) // its runtime would insist on being loaded first
}

func valueIn(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, key+"="); found {
			return value
		}
	}
	return ""
}
