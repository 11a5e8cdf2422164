//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// matrix is one flow from each host. It lists their destinations.
type matrix []int

// shifted has each host send to the one half way round, so that no two flows need share a link.
func shifted(hosts int) matrix {
	m := make(matrix, hosts)
	for i := range m {
		m[i] = (i + hosts/2) % hosts
	}
	return m
}

// permuted is a random derangement, the same each time, whose flows collide.
func permuted() matrix {
	const hosts = 1024 // those of fattree:k=16
	random := rand.New(rand.NewPCG(1, 1))
	for {
		if m := matrix(random.Perm(hosts)); !m.sendsToItself() {
			return m
		}
	}
}

func (m matrix) sendsToItself() bool {
	for from, to := range m {
		if from == to {
			return true
		}
	}
	return false
}

const matrixFile = "flows.cm"

// write makes htsim's connection matrix in a folder.
func (m matrix) write(dir string, bytes int) error {
	text := fmt.Appendf(nil, "Nodes %d\nConnections %[1]d\n", len(m))
	for from, to := range m {
		text = fmt.Appendf(text, "%d->%d id %d start 0 size %d\n", from, to, from+1, bytes)
	}
	return os.WriteFile(filepath.Join(dir, matrixFile), text, 0o644)
}
