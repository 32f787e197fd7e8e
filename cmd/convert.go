package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/convert"
)

type convertOptions struct {
	*streams
	convert.Options
	to, from string
}

func newConvert(io *streams) *cobra.Command {
	o := &convertOptions{streams: io}
	command := &cobra.Command{
		Use: `convert --to artemis [--client ID] FILTER...
  mq convert --from artemis ADDRESS...
  mq convert --to artemis-security FILE`,
		Short: "Translate filters and roles for ActiveMQ Artemis",
		Long: `Print the address that ActiveMQ Artemis gives a filter and, after a tab, its
queue when that is known. Or print the filter of an address, or the XML security
settings for the artemis_roles in a YAML file; - is standard input.

Exits 0, or 2 on bad usage or input.`,
		Example: `  mq convert --to artemis 'plant/+/state' '$share/ingest/plant/#'
  mq convert --to artemis --client meter-7 'plant/hall/#'
  mq convert --from artemis 'plant.*.state'
  mq convert --to artemis-security vars.yml > security-settings.xml`,
		Annotations:       failureIsStatus2,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.Var(choice(&o.to, "artemis", "artemis-security"), "to", "the `form` to write: artemis or artemis-security")
	flags.Var(choice(&o.from, "artemis"), "from", "the `form` to read: artemis")
	flags.StringVar(&o.ClientID, "client", "", "the client `id`, which names the queue of a filter that is not shared")
	return command
}

func (o *convertOptions) run(flags *pflag.FlagSet, args []string) error {
	switch {
	case o.from != "":
		o.Conversion = convert.ToFilters
	case o.to == "artemis-security":
		o.Conversion = convert.ToSecurity
	default:
		o.Conversion = convert.ToAddresses
	}
	o.Args = args
	if err := o.check(flags); err != nil {
		return err
	}
	o.Streams = o.standard()
	result, err := convert.Run(o.Options)
	if err == nil && result.Invalid {
		return statusInvalid
	}
	return err
}

func (o *convertOptions) check(flags *pflag.FlagSet) error {
	if err := exclusive(flags, "to", "from"); err != nil {
		return err
	}
	switch {
	case o.to == "" && o.from == "":
		return usagef("give --to artemis, --from artemis or --to artemis-security")
	case flags.Changed("client") && o.Conversion != convert.ToAddresses:
		return usagef("--client works only with --to artemis")
	case flags.Changed("client") && o.ClientID == "":
		return usagef("--client needs an id that is not empty")
	case o.Conversion == convert.ToSecurity && len(o.Args) != 1:
		return usagef("--to artemis-security takes one file, not %d", len(o.Args))
	case o.Conversion == convert.ToFilters && len(o.Args) == 0:
		return usagef("give an address, such as 'plant.*.state'")
	case len(o.Args) == 0:
		return usagef("give a filter, such as 'plant/#'; a # needs its quotes")
	}
	return nil
}
