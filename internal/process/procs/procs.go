// Package procs has mq pub begin on one processor.
//
// One message is a chain of goroutines that wait for each other. On several processors
// each link wakes a thread, and each processor takes fresh pages for its allocations.
//
// This is done before main, because giving up a processor costs more with each kind of
// object that it has allocated. So the package must import no more than it does.
package procs

import (
	"os"
	"runtime"
	"slices"
	"time"
)

// briefRun is the time after which a pub is taken to have real work, and gets every processor.
const briefRun = 20 * time.Millisecond

func init() {
	hosts := slices.Contains(os.Args, "--serve") // a broker counts the processors as it starts
	if isPub(os.Args) && !hosts && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
		time.AfterFunc(briefRun, runtime.SetDefaultGOMAXPROCS)
	}
}

func isPub(args []string) bool {
	const link = "mosquitto_pub"
	if len(args) < 2 {
		return false
	}
	return args[1] == "pub" || args[0][max(len(args[0])-len(link), 0):] == link
}
