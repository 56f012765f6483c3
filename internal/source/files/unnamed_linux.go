package files

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func createUnnamed(directory *os.Root) (*os.File, error) {
	return directory.OpenFile(".", os.O_WRONLY|unix.O_TMPFILE, 0o666)
}

func giveName(file *os.File, directory *os.Root, name string) error {
	opened, err := directory.Open(".")
	if err != nil {
		return err
	}
	err = unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), int(opened.Fd()), name, unix.AT_SYMLINK_FOLLOW)
	_ = opened.Close()
	return err
}
