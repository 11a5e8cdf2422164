// Package frames tells whose code a call on a stack is, so that a message can point at the user's.
package frames

import (
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
)

// Module is the start of the names of ibsim's functions.
var Module = strings.TrimSuffix(reflect.TypeFor[Owner]().PkgPath(), "internal/base/frames")

// Owner is whose code a function is.
type Owner int

// The owners.
const (
	Standard Owner = iota // Go's own packages
	Library               // ibsim, less its tests
	User
)

// OwnerOf takes a function's full name, and its file.
func OwnerOf(function, file string) Owner {
	switch {
	case isStandard(function):
		return Standard
	case strings.HasPrefix(function, Module) && !strings.HasSuffix(file, "_test.go"):
		return Library
	}
	return User
}

// isStandard reports whether a function is the standard library's. Its import paths have no dot
// before their first slash, but nor need those of a user's module, such as "myproto/window".
func isStandard(function string) bool {
	root, _, hasSlash := strings.Cut(function, "/")
	if strings.HasPrefix(root, "main.") || hasSlash && strings.Contains(root, ".") {
		return false
	}
	build, known := debug.ReadBuildInfo()
	return !known || !slices.ContainsFunc(append(build.Deps, &build.Main), func(m *debug.Module) bool {
		return strings.HasPrefix(function, m.Path+"/") || strings.HasPrefix(function, m.Path+".") || strings.HasPrefix(function, m.Path+"_test.")
	})
}
