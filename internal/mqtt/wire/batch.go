package wire

// FiltersAtOnce is the most filters that mq's clients put in one SUBSCRIBE or
// UNSUBSCRIBE. MQTT has no such limit and no way to announce one, so this is the
// lowest of any dialect: AWS IoT Core's.
const FiltersAtOnce = 8

// Fit returns how many of some filters go into the next request, and that request's
// size. It calls build for a packet with the first n of them. The count is at least
// one, so a size over maxSize means that the first filter does not fit even alone.
func Fit(filters, maxSize int, v Version, build func(n int) Packet) (n, size int) {
	for n = min(filters, FiltersAtOnce); ; n-- {
		size = len(build(n).Append(nil, v))
		if size <= maxSize || n == 1 {
			return n, size
		}
	}
}
