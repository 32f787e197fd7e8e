package embedbroker_test

import (
	"context"
	"fmt"
	"log"

	mqtt "example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// brokerWithStuckWorker returns a broker whose group has five jobs. Its one member, which has a
// persistent session, was sent the first two and never acknowledges them.
func brokerWithStuckWorker(ctx context.Context) (broker *embedbroker.Broker, stop func()) {
	broker, err := embedbroker.New(embedbroker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	worker, err := mqtt.Dial(ctx, mqtt.Config{
		Dial: broker.DialContext, ClientID: "worker-1", Persistent: true, ReceiveMaximum: 2, NoReconnect: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := worker.Subscribe(ctx, mqtt.Subscription{Filter: "$share/workers/jobs", QoS: 1}); err != nil {
		log.Fatal(err)
	}
	for n := 1; n <= 5; n++ {
		if _, err := worker.Publish(ctx, mqtt.Message{Topic: "jobs", Payload: fmt.Append(nil, "job ", n), QoS: 1}); err != nil {
			log.Fatal(err)
		}
	}
	if err := broker.Await(ctx, func(s embedbroker.Stats) bool { return s.Received == 5 }); err != nil {
		log.Fatal(err)
	}
	return broker, func() {
		worker.Close()
		_ = broker.Shutdown(ctx)
	}
}

// This asks who would get a message on a topic.
func ExampleBroker_Clients() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	clients, err := broker.Clients(ctx, embedbroker.ClientQuery{Topic: "jobs"})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, c := range clients {
		fmt.Println(c.ID, c.Subscriptions[0].Filter)
	}
	// Output: worker-1 $share/workers/jobs
}

func ExampleBroker_Group() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	group, err := broker.Group(ctx, "$share/workers/jobs")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(group.Backlog, "wait")
	for _, member := range group.Members {
		fmt.Println(member.ID, "holds", member.Unacknowledged)
	}
	_, err = broker.Group(ctx, "workers")
	fmt.Println(err)
	// Output:
	// 3 wait
	// worker-1 holds 2
	// there is no group "workers"; the nearest is "$share/workers/jobs"
}

func ExampleBroker_Peek() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	messages, err := broker.Peek(ctx, embedbroker.GroupQueue("$share/workers/jobs"), 2)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, m := range messages {
		fmt.Printf("%s: %s\n", m.Topic, m.Payload)
	}
	// Output:
	// jobs: job 3
	// jobs: job 4
}

// A test can also use Kick to see how its code takes the loss of a connection.
func ExampleBroker_Kick() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	outcome, err := broker.Kick(ctx, "worker-1")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(outcome.Returned, "went back, and the backlog is", broker.Groups()[0].Backlog)
	// Output: 2 went back, and the backlog is 5
}

// A group ends with its last member, so look before you forget one.
func ExampleBroker_Forget() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	outcome, err := broker.PreviewForget(ctx, "worker-1")
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, g := range outcome.EndedGroups {
		fmt.Println(g.Filter, "would lose", g.Dropped)
	}
	if _, err := broker.Forget(ctx, "worker-1"); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("sessions:", broker.Stats().Sessions)
	// Output:
	// $share/workers/jobs would lose 5
	// sessions: 0
}

func ExampleBroker_Purge() {
	ctx := context.Background()
	broker, stop := brokerWithStuckWorker(ctx)
	defer stop()

	purged, err := broker.Purge(ctx, embedbroker.GroupQueue("$share/workers/jobs"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(purged.Dropped, "are dropped, and the worker still holds", purged.Unacknowledged)
	// Output: 3 are dropped, and the worker still holds 2
}
