package codec

// TakesJSON is false for gzip alone, which takes any bytes.
func (e *Encoder) TakesJSON() bool { return e.choice.auto || e.choice.format != nil }

// Check returns the error that every message with this topic and content type would get, if there is one.
func (e *Encoder) Check(topic, contentType string) error {
	if f := announced(topic, contentType); !e.choice.auto || f != nil && e.converters[f].encode != nil {
		return nil
	}
	_, err := e.Encode(topic, contentType, nil)
	return err
}
