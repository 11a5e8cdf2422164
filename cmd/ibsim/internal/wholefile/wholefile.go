// Package wholefile writes files that appear whole or not at all, whoever reads them or stops the writer.
package wholefile

import (
	"io/fs"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Draft is a file that takes its name at CloseAtomicallyReplace. Cleanup removes one that has not.
type Draft = renameio.PendingFile

// Create starts a file.
func Create(path string) (*Draft, error) {
	return renameio.NewPendingFile(path, draftBeside(path), renameio.WithPermissions(0o666))
}

// Write is like os.WriteFile.
func Write(path string, data []byte, perm fs.FileMode) error {
	return renameio.WriteFile(path, data, perm, draftBeside(path))
}

// draftBeside keeps the draft on the file's own file system, where renaming is atomic.
func draftBeside(path string) renameio.Option { return renameio.WithTempDir(filepath.Dir(path)) }
