package record

// keysAllowance is ample for what a line holds besides its message.
const keysAllowance = 64 << 10

// A SizeCounter follows one line as it is read, and gives a lower bound for the size of its
// message. With that, a line that is too large can be refused before it has all been read.
type SizeCounter struct {
	characters     int // an escape counts as one
	afterBackslash bool
	hexDigits      int // how many are left of a \u escape
}

// Add takes the next part of the line, and returns the fewest bytes that the message can have.
func (s *SizeCounter) Add(part []byte) int {
	for _, c := range part {
		switch {
		case s.hexDigits > 0:
			s.hexDigits--
		case s.afterBackslash:
			s.afterBackslash = false
			if c == 'u' {
				s.hexDigits = 4
			}
		default:
			s.characters++
			s.afterBackslash = c == '\\'
		}
	}
	return (s.characters - keysAllowance) / 4 * 3 // base64 takes the most characters for a byte
}
