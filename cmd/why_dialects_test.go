//go:build unix

package cmd_test

import "testing"

func TestWhyOnRetainedMessagesThatAWildcardDoesNotGet(t *testing.T) {
	t.Parallel()
	rabbit := startServe(t, "--like", "rabbitmq")
	run(t, "", "mq", "pub", "-p", rabbit.port, "-r", "-q", "1", "r/a", "1")
	for _, version := range []string{"5", "311"} {
		wantSaid(t, whyAfter(t, rabbit.port, "true", "-V", version, "r/#"), "looks like RabbitMQ", "give its topic in full",
			"!access rules")
	}
	wantSaid(t, whyAfter(t, rabbit.port, "true", "r/A"), "one on a similar topic would not show", "!looks like RabbitMQ",
		"!access rules")
	wantSaid(t, whyAfter(t, rabbit.port, "true", "r/a"), "got 1 message", "!RabbitMQ")
	wantSaid(t, whyAfter(t, rabbit.port, "true", "-R", "r/#"), "!looks like RabbitMQ")

	wantSaid(t, whyAfter(t, startServe(t, "--like", "aws").port, "true", "r/#"), "access rules",
		"RabbitMQ and AWS send no retained messages")
	wantSaid(t, whyAfter(t, startServe(t).port, "true", "-V", "311", "r/#"), "access rules", "!RabbitMQ")
}

func TestWhyOnAGroupThatIsAnOrdinaryFilter(t *testing.T) {
	t.Parallel()
	rabbit := startServe(t, "--like", "rabbitmq")
	for _, command := range []string{"true", "mq pub -q 1 a x"} {
		wantSaid(t, whyAfter(t, rabbit.port, command, "-V", "311", "$share/g/a"),
			"it took '$share/g/a' for an ordinary filter", "try 'a'", "!other members", "!access rules")
	}
	wantSaid(t, whyAfter(t, startServe(t).port, "mq pub -q 1 a x", "-V", "311", "$share/g/a"), "!no shared subscriptions")

	// Without MQTT 5, nothing announces it.
	p := startWhy(t, startServe(t, "--like", "nats").port, "-V", "311", "$share/g/a", "--on-ready", "mq pub -q 1 a x")
	await(t, &p.Stderr, `unless this broker has no shared subscriptions on MQTT 3\n.*run mq probe`, 1)
}
