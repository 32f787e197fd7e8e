package cmd

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

const (
	completionTimeout = time.Second
	// maxCompletions keeps a shell from working through a whole fleet. A part of a list would
	// have it complete a prefix that the rest do not share, so past this it gets none.
	maxCompletions = 1000
)

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(c, args, typed)
	}
}

func (o *adminOptions) completeClients(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return o.completeNames(typed, func(ctx context.Context, socket *adminapi.Socket) (ids []string) {
		clients, _ := socket.Clients(ctx, embedbroker.ClientQuery{ID: typed + "*"})
		for _, c := range clients {
			ids = append(ids, c.ID)
		}
		return ids
	})
}

func (o *adminOptions) completeGroups(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if strings.HasPrefix(typed, "/") { // bash has taken a bare $share for a variable
		typed = "$share" + typed
	}
	return o.completeNames(typed, func(ctx context.Context, socket *adminapi.Socket) (filters []string) {
		groups, _ := socket.Groups(ctx, "")
		for _, g := range groups {
			filters = append(filters, g.Filter)
		}
		return filters
	})
}

// completeNames offers nothing after a failure, since a shell has no place for an error.
func (o *adminOptions) completeNames(typed string, list func(context.Context, *adminapi.Socket) []string) ([]cobra.Completion, cobra.ShellCompDirective) {
	c, err := o.command()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	names := slices.DeleteFunc(list(ctx, c.Socket), func(name string) bool {
		return !strings.HasPrefix(name, typed) || ui.Escape(name) != name
	})
	if len(names) > 1 {
		names = slices.DeleteFunc(names, actsInShell)
	}
	if len(names) > maxCompletions {
		names = nil
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// actsInShell reports whether a name is safe only as the one completion. Of several, cobra's script for
// bash inserts the common start without quotes and evaluates it at the next Tab, and any client chooses its id.
func actsInShell(name string) bool {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "$share/"), "$queue/")
	return strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@+#,=%", r)
	})
}
