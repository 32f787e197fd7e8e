package conffile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/net/tlsfile"
)

// mq lint tells a mosquitto.conf from other files by the same names.
func TestEverySettingIsKnownToLint(t *testing.T) {
	for name := range indexGrammar() {
		if name != "plugin_opt" && !mosquittoconf.IsSetting(name) {
			t.Errorf("mosquittoconf does not know %s", name)
		}
	}
}

// FuzzLoad holds that a plan which nothing stops has a listener, and an address for each bridge.
func FuzzLoad(f *testing.F) {
	f.Add("per_listener_settings true\nlistener 1883 ::1\npassword_file p\nlistener 0 s\nprotocol websockets\nport 1\nmax_qos 1")
	f.Add("listener 8883\ncertfile c\nkeyfile k\nciphers HIGH:!SHA1+RSA:-AES\naccept_protocol_versions 4, 5\nlog_dest file l")
	f.Add("connection a\naddress ::1:1 b\ntopic # both 1 a/ b/\nbridge_cafile c\npersistent_client_expiration 1d")
	for name := range indexGrammar() {
		f.Add("connection a\n" + name + " #")
	}
	path := filepath.Join(f.TempDir(), "mosquitto.conf")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ReplaceAll(text, "\x00", ""), "include_dir") {
			t.Skip("it would read other folders")
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		plan, err := Load(path, Flags{Passphrase: func(string) *tlsfile.Passphrase { return nil }})
		if err != nil || len(plan.Stops()) > 0 {
			return
		}
		if len(plan.Host.Listeners) == 0 {
			t.Error("there is no listener")
		}
		for _, b := range plan.Bridges {
			if len(b.Endpoints) == 0 || len(b.In)+len(b.Out) == 0 {
				t.Errorf("the bridge %q has no address or no topic", b.Name)
			}
		}
	})
}
