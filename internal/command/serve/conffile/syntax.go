package conffile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/text/words"
)

// A scope is the part of the configuration that a setting belongs to.
type scope byte

const (
	ofBroker scope = iota
	ofListener
	ofSecurity // of the broker, or with per_listener_settings of a listener
	ofBridge
)

// A form is what a setting's value looks like.
type form byte

const (
	boolean form = iota
	number       // the first word
	text         // all the rest of the line; a second line must say the same
	free         // checked where it is used
)

type syntax struct {
	scope scope
	form  form
	names string
}

// grammar has every setting of mosquitto 2.0 and 2.1, under its canonical name.
var grammar = [...]syntax{
	{ofBroker, boolean, "allow_duplicate_messages autosave_on_changes check_retain_source connection_messages enable_control_api " +
		"log_timestamp per_listener_settings persistence queue_qos0_messages retain_available set_tcp_nodelay upgrade_outgoing_qos"},
	{ofBroker, number, "autosave_interval global_max_clients global_max_connections log_facility max_inflight_bytes " +
		"max_inflight_messages max_keepalive max_packet_size max_queued_bytes max_queued_messages memory_limit message_size_limit " +
		"packet_buffer_size retain_expiry_interval sys_interval websockets_headers_size websockets_log_level"},
	{ofBroker, text, "clientid_prefixes log_timestamp_format persistence_file persistence_location pid_file"},
	{ofBroker, free, "auth_plugin_deny_special_chars global_plugin include_dir log_dest log_type persistent_client_expiration " +
		"plugin plugin_load plugin_opt plugin_use retry_interval user"},

	{ofSecurity, boolean, "allow_anonymous allow_zero_length_clientid"},
	{ofSecurity, text, "acl_file auto_id_prefix password_file psk_file"},

	{ofListener, boolean, "disable_client_cert_date_checks listener_allow_anonymous proxy_protocol_v2_require_tls require_certificate " +
		"use_identity_as_username use_subject_as_username use_username_as_clientid"},
	{ofListener, number, "enable_proxy_protocol max_connections max_qos max_topic_alias max_topic_alias_broker port"},
	{ofListener, text, "bind_address bind_interface cafile capath certfile ciphers ciphers_tls1.3 crlfile dhparamfile http_dir keyfile " +
		"listener_auto_id_prefix mount_point psk_hint tls_engine tls_engine_kpass_sha1 tls_keyform tls_version"},
	{ofListener, free, "accept_protocol_versions listener protocol socket_domain websockets_origin"},

	{ofBridge, boolean, "bridge_attempt_unsubscribe bridge_insecure bridge_outgoing_retain bridge_require_ocsp bridge_tls_use_os_certs " +
		"cleansession local_cleansession notifications notifications_local_only round_robin try_private"},
	{ofBridge, number, "bridge_max_packet_size bridge_max_topic_alias bridge_receive_maximum bridge_session_expiry_interval " +
		"bridge_tcp_keepalive bridge_tcp_user_timeout idle_timeout keepalive_interval restart_timeout threshold"},
	{ofBridge, text, "address bridge_alpn bridge_bind_address bridge_cafile bridge_capath bridge_certfile bridge_ciphers " +
		"bridge_ciphers_tls1.3 bridge_identity bridge_keyfile bridge_psk bridge_tls_version local_clientid local_password " +
		"local_username notification_topic remote_clientid remote_password remote_username"},
	{ofBridge, free, "bridge_protocol_version bridge_reload_type connection start_type topic"},
}

func indexGrammar() map[string]syntax {
	byName := map[string]syntax{}
	for _, s := range grammar {
		for name := range strings.FieldsSeq(s.names) {
			byName[name] = s
		}
	}
	return byName
}

// canonical returns the one name for a setting that has several.
func canonical(name string) string {
	switch name {
	case "addresses":
		return "address"
	case "auth_plugin":
		return "plugin"
	case "clientid", "password", "username":
		return "remote_" + name
	case "maximum_qos":
		return "max_qos"
	case "retained_persistence":
		return "persistence"
	}
	if strings.HasPrefix(name, "plugin_opt_") || strings.HasPrefix(name, "auth_opt_") {
		return "plugin_opt"
	}
	return name
}

// choicesOf returns the words that may start a setting's value, or none if any may.
func choicesOf(name string) []string {
	switch name {
	case "bridge_protocol_version":
		return []string{"mqttv31", "mqttv311", "mqttv50"}
	case "bridge_reload_type":
		return []string{"lazy", "immediate"}
	case "log_dest":
		return []string{"stderr", "stdout", "file", "syslog", "topic", "dlt", "android", "none"}
	case "log_type":
		return []string{"error", "warning", "notice", "information", "subscribe", "unsubscribe", "websockets", "internal", "debug", "all", "none"}
	case "protocol":
		return []string{"mqtt", "websockets", "http_api"}
	case "socket_domain":
		return []string{"ipv4", "ipv6"}
	case "start_type":
		return []string{"automatic", "lazy", "once"}
	case "tls_version", "bridge_tls_version":
		return []string{"tlsv1.3", "tlsv1.2", "tlsv1.1"}
	}
	return nil
}

// rangeOf returns the numbers that mosquitto takes for a setting.
func rangeOf(name string) (least, most int) {
	switch name {
	case "port", "bridge_receive_maximum":
		return 1, math.MaxUint16
	case "max_keepalive", "max_topic_alias", "max_topic_alias_broker", "sys_interval", "bridge_max_topic_alias":
		return 0, math.MaxUint16
	case "max_inflight_messages", "keepalive_interval":
		return math.MinInt, math.MaxUint16
	case "max_qos":
		return 0, 2
	case "max_packet_size":
		return 20, math.MaxInt
	case "message_size_limit":
		return 0, 1<<28 - 1
	case "memory_limit", "bridge_session_expiry_interval":
		return 0, math.MaxInt
	}
	return math.MinInt, math.MaxInt
}

// check returns what is wrong with a value. It quotes only those that cannot be secrets.
func (s syntax) check(name string, line mosquittoconf.Setting) error {
	word := firstWord(line)
	choices := choicesOf(name)
	least, most := rangeOf(name)
	switch n := mosquittoconf.LeadingNumber(word); {
	case line.Value.Text == "" || word == "" && (s.form != text && name != "topic" && name != "plugin_opt" || choices != nil):
		return errors.New("it has no value")
	case s.form == boolean && !slices.Contains([]string{"true", "false", "1", "0"}, word):
		return fmt.Errorf("%.40q is not true or false", word)
	case choices != nil && !slices.Contains(choices, word):
		return fmt.Errorf("%.40q is not %s", word, words.Or(choices))
	case s.form == number && n < least:
		return fmt.Errorf("%.40q is not a number from %d up", word, least)
	case s.form == number && n > most:
		return fmt.Errorf("%.40q is over %d", word, most)
	}
	return nil
}

func firstWord(line mosquittoconf.Setting) string {
	if all := line.Words(); len(all) > 0 {
		return all[0]
	}
	return ""
}
