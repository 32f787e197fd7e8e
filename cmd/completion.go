package cmd

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A completable is a flag's value with the words that a shell should offer for it.
type completable struct {
	pflag.Value
	words []string
}

// offer has the shell complete the value of a flag with some words.
func offer(flags *pflag.FlagSet, name string, words []string) {
	f := flags.Lookup(name)
	f.Value = completable{f.Value, words}
}

// A listable is a completable whose words take time to list, which a command should not spend as it starts.
type listable struct {
	pflag.Value
	list func() []string
}

func offerFrom(flags *pflag.FlagSet, name string, list func() []string) {
	f := flags.Lookup(name)
	f.Value = listable{f.Value, list}
}

// addCompletion has the shell offer file names only where the help asks for one.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	completeFlags(root)
	for _, c := range root.Commands() {
		if c.Name() == "completion" {
			describeCompletion(c)
		}
	}
}

// completeFlags registers the values of the flags of c, and of every command under it.
func completeFlags(c *cobra.Command) {
	complete := func(f *pflag.Flag) {
		if l, isListable := f.Value.(listable); isListable {
			f.Value = completable{l.Value, l.list()}
		}
		placeholder, _ := pflag.UnquoteUsage(f)
		switch m, hasWords := f.Value.(completable); {
		case hasWords:
			_ = c.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(m.words, cobra.ShellCompDirectiveNoFileComp))
		case f.Name == "context":
			_ = c.RegisterFlagCompletionFunc(f.Name, completeContexts)
		case slices.Contains([]string{"file", "folder", "directory", "path"}, placeholder):
			_ = c.RegisterFlagCompletionFunc(f.Name, anyFile)
		}
	}
	c.Flags().VisitAll(complete)
	c.PersistentFlags().VisitAll(complete)
	for _, sub := range c.Commands() {
		completeFlags(sub)
	}
}

func anyFile(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func describeCompletion(c *cobra.Command) {
	loading := map[string]string{
		"bash":       "source <(mq completion bash)",
		"zsh":        "source <(mq completion zsh)",
		"fish":       "mq completion fish | source",
		"powershell": "mq completion powershell | Out-String | Invoke-Expression",
	}
	c.Short = "Print the script that lets a shell complete commands, flags and values"
	c.Long = ""
	for _, shell := range c.Commands() {
		shell.Example = "  " + loading[shell.Name()]
		c.Example += shell.Example + "\n"
	}
}
