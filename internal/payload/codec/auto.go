package codec

import (
	"slices"
	"strings"
)

// announced returns the format that a message's content type or topic names, or nil.
// The topic comes first, since a Sparkplug payload may call itself Protobuf.
func announced(topic, contentType string) *format {
	for _, f := range formats {
		if f.ownsTopic != nil && f.ownsTopic(topic) {
			return f
		}
	}
	mediaType, _, _ := strings.Cut(contentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	mediaType = strings.TrimSuffix(mediaType, "+"+gzipName)
	names := func(known string) bool {
		return known == mediaType || known[0] == '+' && strings.HasSuffix(mediaType, known)
	}
	for _, f := range formats {
		if mediaType == f.name || slices.ContainsFunc(f.contentTypes, names) {
			return f
		}
	}
	return nil
}

// withMagic returns the format whose magic bytes start a payload, or nil.
func withMagic(payload []byte) *format {
	for _, f := range formats {
		if f.hasMagic != nil && f.hasMagic(payload) {
			return f
		}
	}
	return nil
}
