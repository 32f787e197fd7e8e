package lint

import (
	"strings"

	"example.com/mq/internal/lint"
)

// DescribeInputs returns the paragraph of the help that names each kind of file that lint reads.
func DescribeInputs() string {
	const width = 84
	var b strings.Builder
	b.WriteString("Check the topics and filters in files and folders, or with no PATH in the\n")
	line := "current folder. It reads"
	for i, r := range lint.Readers {
		var phrase string
		switch remaining := len(lint.Readers) - 1 - i; remaining {
		case 0:
			phrase = r.Doc + "."
		case 1:
			phrase = r.Doc + " and"
		default:
			phrase = r.Doc + ","
		}
		if len(line)+1+len(phrase) > width {
			b.WriteString(line + "\n")
			line = phrase
		} else {
			line += " " + phrase
		}
	}
	return b.String() + line
}
