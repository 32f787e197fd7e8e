package cmd

import (
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/work"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/pipe"
	"example.com/mq/pkg/match"
)

type workOptions struct {
	*streams
	connect connectOptions
	payload payloadOptions
	work.Options
	topics []string
}

func newWork(io *streams) *cobra.Command {
	o := &workOptions{streams: io, Options: work.Options{QoS: 1, Jobs: 1}}
	o.Batch = work.BatchOptions{Bytes: work.DefaultBatchBytes, Wait: work.DefaultBatchWait}
	command := &cobra.Command{
		Use:   "work [flags] FILTER -- COMMAND [ARG...]",
		Short: "Run a command for each message, and acknowledge it when that succeeds",
		Long: `Run COMMAND for each message, without a shell, with the payload on standard input.
A message is acknowledged only after COMMAND exits 0. If it has a Response Topic,
the output is published there. The environment has MQ_TOPIC, MQ_QOS, MQ_RETAIN,
MQ_ATTEMPT, MQ_CONTENT_TYPE, MQ_RESPONSE_TOPIC, MQ_CORRELATION_DATA (base64) and
MQ_USER_PROPERTIES (JSON).

With --decode the input is JSON. A message that --where leaves out is acknowledged
without a job, and one that cannot be decoded or judged is a failed job.

With --batch, one run takes many messages, as the lines of mq sub --json or by -F,
and its exit 0 acknowledges them all. MQ_BATCH_SIZE has their number. Under
--dead-letter or --keep-going, a batch that fails is halved until the messages
that fail are alone.

The first SIGINT or SIGTERM lets the running jobs finish, and the second stops them.

Exits 0 when done, 1 on a failure, 27 when -W runs out, with the broker's reason
code when it refuses, and 130 or 143 when a signal leaves work undone.`,
		Example: `  mq work '$share/workers/jobs' --jobs 4 -c -i worker1 -- ./resize.sh
  mq work '$share/mail/outbox' --retries 3 --timeout 30s --dead-letter failed/mail -- sendmail -t
  mq work 'sensors/#' -- sh -c 'echo "$MQ_TOPIC: $(cat)"'
  mq work '$share/db/sensors/#' -c -i loader1 --batch 1000 -- ./load.sh
  mq work 'sensors/#' --decode cbor --where '.temp > 30' -- ./alarm.sh
  mq work upper -- tr a-z A-Z        # answers: mq rr -e replies/me upper hello`,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.topics, "topic", "t", nil, "the `filter`, in place of the argument")
	flags.VarP(number(&o.QoS, 0, 2), "qos", "q", "the highest `qos` to receive at: 0, 1 or 2")
	flags.VarP(number(&o.Jobs, 1, work.MaxJobs), "jobs", "j", "run up to `n` jobs at once")
	flags.BoolVar(&o.NoReply, "no-reply", false, "never publish the output, even for a message with a Response Topic")
	flags.BoolVar(&o.RetainAsPublished, "retain-as-published", false, "keep the publisher's retain flag on live messages")
	flags.Var(number(&o.Batch.Size, 1, work.MaxBatch), "batch", "run the command once for up to `n` messages, one a line")
	flags.Var(positiveDuration(&o.Batch.Wait), "batch-wait", "start a part batch this `duration` after its first message")
	flags.Var(byteSize(&o.Batch.Bytes), "batch-bytes", "keep a batch within this `size`; a larger message runs alone")
	flags.FuncP("format", "F", "write each message of a batch by this `format`, such as '%t %p'", func(text string) (err error) {
		o.Batch.Template, err = format.Parse(text)
		return err
	})
	flags.Var(number(&o.Retries, 0, noLimit), "retries", "run a failed job up to `n` more times, with growing pauses")
	flags.Var(positiveDuration(&o.JobTimeout), "timeout", "end an attempt, and all that it started, after this `duration`")
	flags.StringVar(&o.DeadLetter, "dead-letter", "", "publish a failed job's message to this `topic`, and go on")
	flags.BoolVar(&o.KeepGoing, "keep-going", false, "report a failed job, drop its message, and go on")
	flags.VarP(number(&o.Count, 1, noLimit), "count", "C", "exit after `n` messages")
	flags.VarP(positiveDuration(&o.Timeout), "deadline", "W", "stop the jobs and exit 27 after this `duration`")
	flags.StringVar(&o.OnReady, "on-ready", "", "once subscribed, run this shell `command` with MQ_URL set")
	o.payload.registerWhere(flags)
	o.payload.registerDecode(flags)
	o.payload.registerSchema(io, flags)
	startGroup(flags, "where", "Reading payloads")
	startGroup(flags, "topic", "Jobs")
	startGroup(flags, "batch", "Batches")
	startGroup(flags, "retries", "Failures")
	startGroup(flags, "count", "Starting and stopping")
	o.connect.register(io, flags)
	o.connect.registerReplyTimeout()
	return command
}

func (o *workOptions) run(flags *pflag.FlagSet, args []string) (err error) {
	dash := flags.ArgsLenAtDash()
	if dash < 0 || dash == len(args) {
		return usagef("give the command after --, as in: mq work jobs -- ./job.sh; a filter with # needs its quotes")
	}
	if err := o.checkFlags(flags, args[:dash]); err != nil {
		return err
	}
	o.Content, err = o.payload.content()
	if err != nil {
		return err
	}
	o.Program, err = child.FindProgram(args[dash:])
	if err != nil {
		return err
	}
	defer o.Program.Close()
	o.Target, o.NewLog, err = o.connect.openWithOwnLogs()
	if err != nil {
		return err
	}
	nearmiss.HintAtQuotes(o.err, o.Filter)
	o.payload.warnOfGroups(o.Filter)
	o.SubscriptionID = o.connect.properties.SubscriptionID
	o.Response = o.connect.properties.Publish
	o.Stderr = o.err
	o.OutputOpen = pipe.Watch(os.Stdout)
	drain, stop := child.Drainable(func() { o.err.Status("letting the running jobs finish; a second signal stops them") })
	return work.Run(drain, stop, o.Options)
}

func (o *workOptions) checkFlags(flags *pflag.FlagSet, filters []string) (err error) {
	if err := exclusive(flags, "dead-letter", "keep-going"); err != nil {
		return err
	}
	if err := o.checkBatchFlags(flags); err != nil {
		return err
	}
	if err := o.connect.prepare([]string{"retain-as-published"}); err != nil {
		return err
	}
	filters = slices.Concat(o.connect.urlTopic, o.topics, filters)
	if len(filters) != 1 {
		return usagef("give one filter before --, such as '$share/workers/jobs'; there are %d", len(filters))
	}
	o.Filter, err = match.Parse(filters[0])
	if err != nil {
		return err
	}
	if flags.Changed("dead-letter") {
		if err := checkDeadLetter(o.DeadLetter, "a failed job", o.Filter); err != nil {
			return err
		}
	}
	return o.checkProperties(flags)
}

func (o *workOptions) checkBatchFlags(flags *pflag.FlagSet) error {
	if needBatch := given(flags, "batch-wait", "batch-bytes", "format"); o.Batch.Size == 0 && len(needBatch) > 0 {
		return usagef("%s needs --batch, as in --batch 1000", needBatch[0])
	}
	return nil
}

func (o *workOptions) checkProperties(flags *pflag.FlagSet) error {
	set := &o.connect.properties
	switch window := int(set.Config.ReceiveMaximum); {
	case window > 1 && o.Filter.Shared() && o.Batch.Size == 0:
		return usagef("-D connect receive-maximum is 1 for each slot of a shared filter; --jobs takes more at once")
	case window > 0 && window < o.Jobs && !o.Filter.Shared():
		return usagef("-D connect receive-maximum %d is too few messages for --jobs %d", window, o.Jobs)
	case set.Has("publish") && (o.NoReply || o.Batch.Size > 0):
		return usagef("-D publish has no effect, since it is for responses, and %s sends none", given(flags, "batch", "no-reply")[0])
	case set.Publish.CorrelationData != nil || set.Publish.ResponseTopic != "":
		return usagef("-D publish is for responses, which take their topic and correlation data from the request")
	case set.Has("unsubscribe") && (!o.Filter.Shared() || work.KeepsSession(o.connect.config())):
		return usagef("-D unsubscribe has no effect, since this command unsubscribes only from a group, " +
			"and without a kept session")
	}
	return nil
}
