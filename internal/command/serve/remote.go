package serve

import (
	"errors"
	"fmt"
	"strings"

	"example.com/mq/internal/command/serve/conffile"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/net/transport"
)

// remoteOf reads a bridge's certificates, and returns the broker at its other end.
func remoteOf(b conffile.Bridge) (*target.Target, error) {
	remote, err := target.Remote(b.Endpoints[0], b.Dial, b.Remote)
	for _, e := range b.Endpoints[1:] {
		if err == nil {
			err = remote.AddFallback(e, b.Dial, transport.Credentials{Username: b.Remote.Username, Password: b.Remote.Password})
		}
	}
	if err != nil {
		inSettings := strings.NewReplacer("--cafile", "bridge_cafile", "--capath", "bridge_capath", "-A:", "bridge_bind_address:")
		return nil, fmt.Errorf("bridge %s: %s", b.Name, inSettings.Replace(err.Error()))
	}
	return remote, nil
}

func checkBridges(bridges []conffile.Bridge) error {
	var failures []error
	for _, b := range bridges {
		b.Dial.Bind = "" // it would be resolved
		_, err := remoteOf(b)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
