package linefile

import "example.com/mq/internal/text/textfile"

// Unreadable returns the reason to skip a line whose meaning depends on a template.
func Unreadable(line textfile.Place) error {
	return line.Errorf("what this line means is only known when the template is filled in")
}

// AddFault keeps only the first faults of a file, since every line of it may have one.
func AddFault(faults []error, fault error) []error {
	const most = 10
	if len(faults) >= most {
		return faults
	}
	return append(faults, fault)
}
