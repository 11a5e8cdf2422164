//go:build !linux

package process

import "errors"

// CopyConnections is only for the compiler, since package standin refuses any other system.
func (p *Process) CopyConnections() ([]int, error) { return nil, errors.ErrUnsupported }
