package target

// An Origin says where a broker's address came from. It is empty if that was the command line or MQ_URL.
type Origin string

// An OriginError is a failure to connect to a broker that has an origin.
type OriginError struct {
	error
	Origin Origin
}

func (e *OriginError) Unwrap() error { return e.error }

// Explain attaches the origin, if there is one, to a failure to connect.
func (o Origin) Explain(err error) error {
	if o == "" || err == nil {
		return err
	}
	return &OriginError{err, o}
}
