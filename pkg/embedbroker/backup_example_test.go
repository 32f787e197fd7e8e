package embedbroker_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	mqtt "example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A backup is a data directory, taken while the broker runs.
func ExampleBroker_Backup() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "mq")
	if err != nil {
		log.Fatal(err)
	}
	broker, err := embedbroker.New(embedbroker.Config{DataDir: filepath.Join(dir, "live")})
	if err != nil {
		log.Fatal(err)
	}
	c, err := mqtt.Dial(ctx, mqtt.Config{Dial: broker.DialContext})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Publish(ctx, mqtt.Message{Topic: "hall/light", Payload: []byte("on"), QoS: 1, Retain: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := receipt.Wait(ctx); err != nil {
		log.Fatal(err)
	}

	if err := broker.Backup(ctx, filepath.Join(dir, "copy")); err != nil {
		log.Fatal(err)
	}
	restored, err := embedbroker.New(embedbroker.Config{DataDir: filepath.Join(dir, "copy")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("retained messages:", restored.Stats().Retained)

	c.Close()
	fmt.Println(broker.Shutdown(ctx), restored.Shutdown(ctx), os.RemoveAll(dir))
	// Output:
	// retained messages: 1
	// <nil> <nil> <nil>
}
