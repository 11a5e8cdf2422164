// Package cache keeps what ibsim has built in the cache folder of its user.
package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ibsim/ibsim/internal/base/wholefile"
)

// The cache has a folder for each unpacked library, each worker and each build of the stand-in for libibverbs.
// A process holds a shared lock on those that it uses, until it ends, and pruning passes over what is locked.
const (
	lockFile = ".lock" // its time is that of the folder's last use

	maxCacheEntries = 32
	maxCacheAge     = 7 * 24 * time.Hour
)

// heldLocks keeps the lock files open, by their folders.
var heldLocks sync.Map

// Use returns a folder of the cache, which it makes if need be. No ibsim removes it while this process lives.
func Use(name string) (dir string, err error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(root, "ibsim", name)
	for {
		lock, err := lockEntry(dir, syscall.LOCK_SH)
		if errors.Is(err, errPruned) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, held := heldLocks.LoadOrStore(dir, lock)
		if held {
			_ = lock.Close() // nothing was written
		}
		now := time.Now()
		_ = os.Chtimes(lock.Name(), now, now) // at worst the folder is pruned early
		return dir, nil
	}
}

var errPruned = errors.New("the folder was pruned meanwhile")

// lockEntry locks a folder of the cache, which it makes if need be.
func lockEntry(dir string, how int) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrNotExist) && !wholefile.Exists(dir) {
		return nil, errPruned
	}
	if err != nil {
		return nil, err
	}
	// On a file system without locks the cache still serves, and is never pruned.
	if err := syscall.Flock(int(lock.Fd()), how); err != nil && how != syscall.LOCK_SH {
		return nil, errors.Join(err, lock.Close())
	}
	locked, _ := lock.Stat()
	named, _ := os.Stat(lock.Name())
	if !os.SameFile(locked, named) {
		return nil, errors.Join(errPruned, lock.Close())
	}
	return lock, nil
}

// Prune removes the folders that are too old or too many, the least recently used first.
// It reports no error: what it cannot remove only takes room.
func Prune(root string) {
	entries, _ := os.ReadDir(root)
	var dirs []string
	lastUse := map[string]time.Time{}
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		info, err := os.Stat(filepath.Join(dir, lockFile))
		if err != nil {
			info, err = entry.Info() // release 0.1 kept no lock files
		}
		if err == nil && entry.IsDir() {
			dirs = append(dirs, dir)
			lastUse[dir] = info.ModTime()
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return lastUse[b].Compare(lastUse[a]) })
	for i, dir := range dirs {
		if i >= maxCacheEntries || time.Since(lastUse[dir]) > maxCacheAge {
			removeUnused(dir)
		}
	}
}

func removeUnused(dir string) {
	lock, err := lockEntry(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return
	}
	// The folder gives up its name in one step, so that nobody finds half of it.
	trash := dir + "-pruned"
	err = errors.Join(os.RemoveAll(trash), os.Rename(dir, trash), lock.Close())
	if err == nil {
		_ = os.RemoveAll(trash)
	}
}
