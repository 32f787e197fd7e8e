// Command manpages writes a manual page for each of mq's commands into a folder.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/mq/cmd"
)

func main() {
	log.SetFlags(0)
	date := flag.String("date", time.Now().Format(time.DateOnly), "the `date` in each page's footer")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: manpages [-date DATE] FOLDER")
	}
	if err := writePages(cmd.Root(), flag.Arg(0), *date); err != nil {
		log.Fatal(err)
	}
}

func writePages(command *cobra.Command, folder, date string) error {
	for _, child := range children(command) {
		if err := writePages(child, folder, date); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(folder, pageName(command)+".1"), render(command, date), 0o644)
}
