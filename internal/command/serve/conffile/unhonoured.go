package conffile

import (
	"slices"
	"strings"
)

// remarkOnUnhonoured covers the settings that no part of the plan uses. One that is
// named neither here nor elsewhere in this package asks for nothing that mq does not do anyway.
func (r *reader) remarkOnUnhonoured() {
	for _, s := range slices.Concat([]*section{r.broker}, r.listeners, r.bridges) {
		for name, lines := range s.lines {
			refusal, difference := whyUnsafe(s, name), howItDiffers(s, name)
			for _, line := range lines {
				switch {
				case refusal != "":
					r.stop(line, "%s", refusal)
				case difference != "":
					r.note(line, "%s", difference)
				case name == "include_dir" && line.Name.File != r.config.Files[0]:
					r.note(line, "like mosquitto, mq follows it only in the main file")
				}
			}
		}
	}
}

// whyUnsafe returns why ignoring a setting could make mq more open than the file, or "".
func whyUnsafe(s *section, name string) string {
	switch name {
	case "plugin", "global_plugin", "plugin_load", "plugin_use":
		return "mq runs no plugin, and cannot tell whom this one would keep out; use password_file and acl_file in its place"
	case "plugin_opt", "auth_plugin_deny_special_chars":
		return "mq runs no plugin"
	case "psk_file", "psk_hint", "bridge_psk", "bridge_identity":
		return "mq has no TLS with pre-shared keys; use certificates"
	case "mount_point":
		return "mq cannot keep a listener's clients under a prefix, so they would reach every topic; use an ACL and full topics"
	case "tls_engine", "tls_engine_kpass_sha1":
		return "mq has no OpenSSL engines; give it the key as a file"
	case "tls_keyform":
		return when(s.word(name) == "engine", "mq has no OpenSSL engines; give it the key as a file")
	case "ciphers_tls1.3", "bridge_ciphers_tls1.3":
		return when(!hasEveryTLS13Suite(s.text(name)), "mq cannot turn off any of TLS_AES_128_GCM_SHA256, TLS_AES_256_GCM_SHA384 "+
			"and TLS_CHACHA20_POLY1305_SHA256; name all three, or take out this line")
	case "enable_proxy_protocol":
		return "mq does not speak the PROXY protocol, and would let in clients that do not come through the proxy"
	case "proxy_protocol_v2_require_tls":
		return when(s.isTrue(name), "mq does not speak the PROXY protocol, and cannot tell whether a client used TLS")
	case "bridge_require_ocsp":
		return when(s.isTrue(name), "mq checks no OCSP status, so it would trust a revoked certificate; set this to false if that is safe")
	}
	return ""
}

func hasEveryTLS13Suite(list string) bool {
	return !slices.ContainsFunc([]string{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"},
		func(suite string) bool { return !slices.Contains(strings.Split(list, ":"), suite) })
}

// howItDiffers returns what mq does in place of a setting that has no bearing on access, or "".
func howItDiffers(s *section, name string) string {
	isOn, isPositive := s.isTrue(name), s.number(name) > 0
	switch name {
	case "max_queued_messages":
		return "mq bounds a queue in bytes, not in messages; set max_queued_bytes or --max-queue-bytes"
	case "max_inflight_bytes":
		return when(isPositive, "mq bounds unacknowledged messages by their number alone")
	case "memory_limit":
		return when(isPositive, "mq bounds each use of memory apart; see --max-total-queue-bytes and the flags after it")
	case "global_max_clients":
		return when(isPositive, "mq counts only connected clients towards it; --max-offline-bytes bounds the others")
	case "max_topic_alias", "max_topic_alias_broker":
		return "mq allows 128 topic aliases in each direction"
	case "queue_qos0_messages":
		return when(isOn, "mq queues no QoS 0 message for a client that is away")
	case "upgrade_outgoing_qos":
		return when(isOn, "mq delivers a message at no higher QoS than it was published with")
	case "allow_duplicate_messages":
		return when(isOn, "mq sends one copy to a client whose filters overlap")
	case "auto_id_prefix", "listener_auto_id_prefix":
		return when(s.text(name) != "auto-", "the client ids that mq makes up start with auto-")
	case "sys_interval":
		return when(s.number(name) > 1, "mq updates $SYS every second")
	case "set_tcp_nodelay":
		return when(!isOn, "mq always sends at once")
	case "log_timestamp":
		return when(!isOn, "mq's log always has the time")
	case "log_timestamp_format":
		return "mq's log has the time in the form of RFC 3339"
	case "log_facility":
		return "mq does not log to syslog"
	case "http_dir":
		return "mq serves no web pages"
	case "enable_control_api":
		return when(isOn, "mq has no $CONTROL topics")
	case "disable_client_cert_date_checks":
		return when(isOn, "mq refuses a certificate that has expired or is not valid yet")
	}
	return howBridgeDiffers(s, name)
}

func howBridgeDiffers(s *section, name string) string {
	switch name {
	case "start_type":
		return when(s.word(name) != "automatic", "mq keeps a bridge connected all the time")
	case "address":
		return when(len(s.line(name).Words()) > 1 && !s.isTrue("round_robin"),
			"mq stays with an address until that fails, as with round_robin true, and does not go back to the first")
	case "bridge_attempt_unsubscribe":
		return when(s.isTrue(name), "mq leaves old subscriptions at the remote broker, and drops what they bring")
	case "restart_timeout":
		return "mq reconnects with a back-off of its own"
	case "bridge_max_packet_size":
		return when(s.number(name) > 0, "mq keeps to the size that the remote broker announces")
	case "bridge_tcp_keepalive", "bridge_tcp_user_timeout":
		return "mq finds a dead connection by keepalive_interval"
	case "bridge_reload_type":
		return "mq changes its bridges only when it restarts"
	}
	return ""
}

func when(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}
