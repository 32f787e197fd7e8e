package cmd

import (
	"bufio"
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

type convertOptions struct {
	*streams
	to, from, client string
	clientUsed       bool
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
		Annotations:       likeGrep,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.Var(choice(&o.to, "artemis", "artemis-security"), "to", "the `form` to write: artemis or artemis-security")
	flags.Var(choice(&o.from, "artemis"), "from", "the `form` to read: artemis")
	flags.StringVar(&o.client, "client", "", "the client `id`, which names the queue of a filter that is not shared")
	return command
}

func (o *convertOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := exclusive(flags, "to", "from"); err != nil {
		return err
	}
	out := bufio.NewWriter(o.out)
	var err error
	switch {
	case o.to == "" && o.from == "":
		err = usagef("give --to artemis, --from artemis or --to artemis-security")
	case flags.Changed("client") && o.to != "artemis":
		err = usagef("--client works only with --to artemis")
	case flags.Changed("client") && o.client == "":
		err = usagef("--client needs an id that is not empty")
	case o.to == "artemis-security":
		err = o.writeSettings(args, out)
	case len(args) == 0 && o.from != "":
		err = usagef("give an address, such as 'plant.*.state'")
	case len(args) == 0:
		err = usagef("give a filter, such as 'plant/#'; a # needs its quotes")
	case o.from != "":
		err = o.writeEach(args, out, filterColumns)
	default:
		if err = o.writeEach(args, out, o.nameColumns); err == nil && o.client != "" && !o.clientUsed {
			o.err.Warn("--client changes nothing here: the queue of a shared filter is named after its group")
		}
	}
	return cmp.Or(ui.Flush(out), err)
}

// writeEach writes a line for each valid argument, and reports the others.
func (o *convertOptions) writeEach(args []string, out *bufio.Writer, convert func(string) ([]string, error)) (result error) {
	for _, arg := range args {
		columns, err := convert(arg)
		if err != nil {
			o.err.Error(err)
			result = statusInvalid
			continue
		}
		if o.out.Terminal {
			for i := range columns {
				columns[i] = ui.Escape(columns[i])
			}
		}
		out.WriteString(strings.Join(columns, "\t") + "\n")
	}
	return result
}

func filterColumns(address string) ([]string, error) {
	f, err := artemis.Filter(address)
	return []string{f.String()}, err
}

func (o *convertOptions) nameColumns(filter string) ([]string, error) {
	f, err := artemis.Parse(filter)
	if err == nil {
		err = artemis.CheckNames(f, o.client)
	}
	if err != nil {
		return nil, err
	}
	if caveat := artemis.Caveat(f); caveat != "" {
		o.err.Warn("%s", caveat)
	}
	o.clientUsed = o.clientUsed || !f.Shared()
	if queue := artemis.Queue(f, o.client); queue != "" {
		return []string{artemis.Address(f), queue}, nil
	}
	return []string{artemis.Address(f)}, nil
}

func (o *convertOptions) writeSettings(args []string, out *bufio.Writer) error {
	if len(args) != 1 {
		return usagef("--to artemis-security takes one file, not %d", len(args))
	}
	read := textfile.Read
	if args[0] == "-" {
		read = func(string) (*textfile.File, error) { return textfile.From("standard input", o.in) }
	}
	file, err := read(args[0])
	if err != nil {
		return err
	}
	settings, err := artemis.SecuritySettings(file)
	if err != nil {
		return err
	}
	warnings, err := artemis.ReviewFile(file)
	for _, warning := range warnings {
		o.err.Warn("%v", warning.Err())
	}
	if o.out.Terminal {
		settings = ui.EscapeBlock(settings)
	}
	out.WriteString(settings)
	return err
}
