package record

// keysAllowance is ample for what a line holds besides its message.
const keysAllowance = 64 << 10

// A Gauge follows one line as it is read, and knows how small its message can still be.
type Gauge struct {
	characters int // with an escape as one
	afterSlash bool
	hexDigits  int // that are left of a \u escape
}

// Add takes the next part of the line, and returns the fewest bytes that the message can have.
func (g *Gauge) Add(part []byte) int {
	for _, c := range part {
		switch {
		case g.hexDigits > 0:
			g.hexDigits--
		case g.afterSlash:
			g.afterSlash = false
			if c == 'u' {
				g.hexDigits = 4
			}
		default:
			g.characters++
			g.afterSlash = c == '\\'
		}
	}
	return (g.characters - keysAllowance) / 4 * 3 // as base64 does
}
