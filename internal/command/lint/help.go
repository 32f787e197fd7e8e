package lint

import (
	"fmt"
	"strings"

	"example.com/mq/internal/lint"
)

// DescribeTypes returns the table of the help that has each value of --type, and the files that it stands for.
func DescribeTypes() string {
	var b strings.Builder
	for _, r := range lint.Readers {
		fmt.Fprintf(&b, "  %-15s%s\n", r.Name, r.Doc)
	}
	return b.String()
}
