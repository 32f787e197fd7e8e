package cmd

import (
	"log/slog"
	"os"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// streams is what every command gets from the process: its standard streams, and its name.
type streams struct {
	in       *os.File
	out, err *ui.Output
	// calledAs is the name of the mosquitto client that mq was called as, such as mosquitto_sub,
	// or "". defaultVersion is the version of MQTT which that client uses without -V.
	calledAs       string
	defaultVersion client.Version
	// beforeExit, if set, runs once the outcome has been reported.
	beforeExit func()
}

func (s *streams) open(mode ui.ColorMode) {
	s.in = os.Stdin
	s.out = ui.NewOutput(os.Stdout, mode)
	s.err = ui.NewOutput(os.Stderr, mode)
	if s.calledAs != "" { // A script written for mosquitto expects plain output.
		s.out.Unstyle()
		s.err.Unstyle()
	}
}

// standard returns the streams in the form that a command's package takes. Call it
// when the command runs, since --color replaces the outputs after the flags are parsed.
func (s *streams) standard() ui.Streams {
	return ui.Streams{Stdin: s.in, Stdout: s.out, Stderr: s.err}
}

func (s *streams) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(s.err, &slog.HandlerOptions{Level: level}))
}

// packetLog is the log of -d, for one connection.
func (s *streams) packetLog() *debuglog.Log {
	log := debuglog.New(s.out)
	if s.out.Terminal {
		log.Escape = ui.Escape
	}
	return log
}

func (s *streams) livePacketLog() *debuglog.Log {
	log := s.packetLog()
	log.Live = true
	return log
}

func (s *streams) warnOfWeakCiphers(options transport.TLSOptions) {
	if warning := options.WeakCiphersWarning(); warning != "" {
		s.err.Warn("%s", warning)
	}
}
