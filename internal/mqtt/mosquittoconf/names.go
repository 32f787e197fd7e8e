package mosquittoconf

import "strings"

// IsSetting reports whether mosquitto 2.0 or 2.1 has a setting of this name.
// Every name that starts as a bridge's or a plugin's options do counts.
func IsSetting(name string) bool {
	switch name {
	case "accept_protocol_versions", "allow_anonymous", "allow_duplicate_messages", "allow_zero_length_clientid", "auth_plugin",
		"auth_plugin_deny_special_chars", "auto_id_prefix", "autosave_interval", "autosave_on_changes", "bind_address",
		"bind_interface", "check_retain_source", "ciphers", "ciphers_tls1.3", "clientid_prefixes", "connection",
		"connection_messages", "disable_client_cert_date_checks", "enable_control_api", "enable_proxy_protocol",
		"global_max_clients", "global_max_connections", "global_plugin", "http_dir", "listener", "listener_allow_anonymous",
		"listener_auto_id_prefix", "log_dest", "log_facility", "log_timestamp", "log_timestamp_format", "log_type",
		"max_connections", "max_inflight_bytes", "max_inflight_messages", "max_keepalive", "max_packet_size", "max_qos",
		"max_queued_bytes", "max_queued_messages", "max_topic_alias", "max_topic_alias_broker", "maximum_qos", "memory_limit",
		"message_size_limit", "mount_point", "packet_buffer_size", "per_listener_settings", "persistence", "persistence_file",
		"persistence_location", "persistent_client_expiration", "pid_file", "plugin", "plugin_load", "plugin_use", "port",
		"protocol", "proxy_protocol_v2_require_tls", "psk_hint", "queue_qos0_messages", "require_certificate",
		"retain_available", "retain_expiry_interval", "retained_persistence", "retry_interval", "set_tcp_nodelay",
		"socket_domain", "sys_interval", "tls_engine", "tls_engine_kpass_sha1", "tls_keyform", "tls_version",
		"upgrade_outgoing_qos", "use_identity_as_username", "use_subject_as_username", "use_username_as_clientid", "user",
		"websockets_headers_size", "websockets_log_level", "websockets_origin":
		return true
	}
	return isBridgeSetting(name) || pathKindOf(name) != 0 || strings.HasPrefix(name, "plugin_opt_") || strings.HasPrefix(name, "auth_opt_")
}

// isBridgeSetting reports whether a setting belongs to the connection line before it.
func isBridgeSetting(name string) bool {
	switch name {
	case "address", "addresses", "cleansession", "clientid", "idle_timeout", "keepalive_interval", "local_cleansession",
		"local_clientid", "local_password", "local_username", "notification_topic", "notifications", "notifications_local_only",
		"password", "remote_clientid", "remote_password", "remote_username", "restart_timeout", "round_robin", "start_type",
		"threshold", "topic", "try_private", "username":
		return true
	}
	return strings.HasPrefix(name, "bridge_")
}

// pathKindOf returns zero for a setting that names nothing to read.
func pathKindOf(name string) PathKind {
	switch name {
	case "acl_file", "plugin_opt_acl_file":
		return ACLFile
	case "password_file", "plugin_opt_password_file":
		return PasswordFile
	case "include_dir":
		return IncludeFolder
	case "cafile", "capath", "certfile", "keyfile", "crlfile", "dhparamfile", "psk_file",
		"bridge_cafile", "bridge_capath", "bridge_certfile", "bridge_keyfile":
		return TLSFile
	}
	return 0
}
