package cmd

import (
	"errors"

	"github.com/spf13/pflag"

	"example.com/mq/internal/net/transport"
)

func (o *serveOptions) registerTLS(flags *pflag.FlagSet) {
	flags.Func("cert", "the `file` of the broker's TLS certificate", pathTo(&o.TLS.CertFile))
	flags.Func("key", keyUsage, pathTo(&o.TLS.KeyFile))
	flags.Func("cafile", "check clients' certificates against the authorities in this `file`", pathTo(&o.TLS.CAFile))
	flags.BoolVar(&o.TLS.RequireCert, "require-cert", false, "refuse a TLS client that has no certificate")
	flags.Func("ciphers", ciphersUsage, func(list string) error {
		if list == "" {
			return errors.New("the list is empty; in a script, look for an unset variable")
		}
		o.TLS.Ciphers = list
		return nil
	})
	offer(flags, "ciphers", transport.CipherNames())
}

func (s *streams) warnOfWeakCiphers(options transport.TLSOptions) {
	if warning := options.WeakCiphersWarning(); warning != "" {
		s.err.Warn("%s", warning)
	}
}
