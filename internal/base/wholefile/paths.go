package wholefile

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Same reports whether two paths name one regular file, which may be yet to make.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, errA = resolve(a)
	b, errB = resolve(b)
	return errA == nil && errB == nil && a == b
}

// resolve returns an absolute path without links, to a file that need not exist. It stops at the name of a descriptor.
func resolve(path string) (string, error) {
	const mostLinks = 40 // as in Linux
	if path == "" {
		return "", syscall.ENOENT
	}
	// Paths are joined by hand: filepath.Join would take link/.. for the folder that holds the link.
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	for range mostLinks {
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, base)
		next, err := os.Readlink(path)
		if _, named := descriptor(path); named || err != nil {
			return path, nil
		}
		path = next
		if !filepath.IsAbs(next) {
			path = dir + "/" + next
		}
	}
	return "", syscall.ELOOP
}

// descriptor returns the one of this process that a resolved path names, if it does.
func descriptor(path string) (fd int, named bool) {
	fd, err := strconv.Atoi(filepath.Base(path))
	if err != nil {
		return 0, false
	}
	descriptors, err := filepath.EvalSymlinks("/dev/fd")
	return fd, err == nil && filepath.Dir(path) == descriptors
}

// Exists reports whether a path names anything, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
