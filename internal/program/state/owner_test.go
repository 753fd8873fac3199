package state

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func TestTheFolderIsGivenToNobodyOrTheErrorSaysWhyNot(t *testing.T) {
	if GiveToNobody("") == nil {
		t.Error("it takes the working directory for the folder of no file")
	}
	dir := t.TempDir()
	err := GiveToNobody(dir + "/state")
	info, _ := os.Stat(dir)
	given := info.Sys().(*syscall.Stat_t).Uid == 65534
	if given != (err == nil) || err != nil && (os.Getuid() == 0 || !errors.Is(err, fs.ErrPermission)) {
		t.Errorf("nobody has it: %t, and the error is %v", given, err)
	}
}
