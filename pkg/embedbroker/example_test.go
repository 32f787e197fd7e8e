package embedbroker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	mqtt "example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A broker and its clients can live in one process, with no socket. Here a worker
// dies with a job in hand, and the other member of its group gets the job.
func Example() {
	ctx := context.Background()
	broker, err := embedbroker.New(embedbroker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	join := func() *mqtt.Client {
		worker, err := mqtt.Dial(ctx, mqtt.Config{Dial: broker.DialContext})
		if err != nil {
			log.Fatal(err)
		}
		if _, err := worker.Subscribe(ctx, mqtt.Subscription{Filter: "$share/workers/jobs/+", QoS: 1}); err != nil {
			log.Fatal(err)
		}
		return worker
	}
	take := func(name string, worker *mqtt.Client) {
		job, err := worker.Receive(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s got %s: %s\n", name, job.Topic, job.Payload)
		worker.Close() // without job.Ack
	}

	first := join()
	second := join()
	if _, err := second.Publish(ctx, mqtt.Message{Topic: "jobs/resize", Payload: []byte("cat.png"), QoS: 1}); err != nil {
		log.Fatal(err)
	}
	take("first", first)
	take("second", second)
	if err := broker.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// first got jobs/resize: cat.png
	// second got jobs/resize: cat.png
}

func ExampleBroker_Serve() {
	ctx := context.Background()
	broker, err := embedbroker.New(embedbroker.Config{MaxPacketSize: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- broker.Serve(listener) }()

	c, err := mqtt.Dial(ctx, mqtt.Config{Address: listener.Addr().String()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("connections:", broker.Stats().Connections)
	c.Close()

	if err := broker.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("closed:", errors.Is(<-served, embedbroker.ErrClosed))
	// Output:
	// connections: 1
	// closed: true
}

// A test can wait for the code that it tests to subscribe, instead of sleeping.
func ExampleBroker_AwaitSubscriber() {
	ctx := context.Background()
	broker, _ := embedbroker.New(embedbroker.Config{})
	defer func() { _ = broker.Shutdown(ctx) }()
	c, err := mqtt.Dial(ctx, mqtt.Config{Dial: broker.DialContext})
	if err != nil {
		fmt.Println(err)
		return
	}
	go func() { _, _ = c.Subscribe(ctx, mqtt.Subscription{Filter: "alarm/+"}) }()

	fmt.Println(broker.AwaitSubscriber(ctx, "alarm/hall"), broker.Stats().Subscriptions)
	c.Close()
	fmt.Println(broker.Await(ctx, func(s embedbroker.Stats) bool { return s.Connections == 0 }))
	// Output:
	// <nil> 1
	// <nil>
}
