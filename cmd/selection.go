package cmd

import (
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/lint"
)

// This file has what mq lint and mq topics share: the choice of the files to read.

func registerSelection(flags *pflag.FlagSet, s *lint.Selection, verbose *bool) {
	flags.Var(choice(&s.Type, lint.Types()...), "type", "read named files as this `type`, and in folders only that type")
	flags.Func("exclude", "leave out the paths that match a `glob`, written as in .gitignore; it can be repeated",
		func(pattern string) error { return s.Exclude.Add(".", pattern) })
	flags.BoolVar(&s.NoGitignore, "no-gitignore", false, "also read what a .gitignore names")
	flags.BoolVarP(verbose, "verbose", "v", false, "list the unresolved uses and the skipped files, with reasons")
}

// completeSelection fills in what the flags do not give.
func completeSelection(s *lint.Selection, io *streams, paths []string) {
	s.Paths = paths
	if len(paths) == 0 {
		s.Paths = []string{"."}
	}
	// A script may call any command, and the root that is running has only this one.
	root := sync.OnceValue(func() map[string]*pflag.FlagSet { return flagsByCommand(newRoot(io, nil)) })
	s.Reader.Flags = func(name string) *pflag.FlagSet { return root()[name] }
}

// flagsByCommand returns every flag that each command takes.
func flagsByCommand(root *cobra.Command) map[string]*pflag.FlagSet {
	all := map[string]*pflag.FlagSet{}
	for _, command := range root.Commands() {
		command.InitDefaultHelpFlag() // this also brings in the flags of the root
		for _, name := range append([]string{command.Name()}, command.Aliases...) {
			all[name] = command.Flags()
		}
	}
	return all
}
