package passwords

import (
	"io/fs"
	"os"
)

// Windows has no lock on a folder, and a new file takes its rights from the folder.

func lockFolder(string) (unlock func(), err error) { return func() {}, nil }

func copyOwner(*os.File, fs.FileInfo) error { return nil }
