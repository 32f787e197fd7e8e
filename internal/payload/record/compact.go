package record

import (
	"encoding/json"
	"strings"
)

// Compact returns one line of JSON, with no escapes for HTML. It is for values that cannot fail to encode.
func Compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
