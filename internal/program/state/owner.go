package state

import (
	"errors"
	"os"
	"path/filepath"
)

// GiveToNobody makes the folder of a state file that of the user and group which the image runs as.
func GiveToNobody(file string) error {
	const nobody = 65534
	if file == "" {
		return errors.New("chown-state needs --state.file")
	}
	return os.Lchown(filepath.Dir(file), nobody, nobody)
}
