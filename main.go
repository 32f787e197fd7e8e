// This repeats a setting of go.mod, which "go install" with a version does not read.
//go:debug x509negativeserial=1

// Command mq is a toolkit for MQTT topics and shared subscriptions.
package main

import (
	"os"

	"example.com/mq/cmd"
)

func main() { os.Exit(cmd.Main()) }
