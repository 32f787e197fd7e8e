package packed

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/mq/internal/payload/jsonvalue"
)

// Each key within a key would double the backslashes of the one inside it.
var errNestedKey = errors.New("it has a key that is not text inside another such key, which mq does not read")

// Keys writes the keys of maps that are not text. The zero value is ready.
type Keys struct{ inKey bool }

// Write makes a name of the JSON that writeValue gives: 7 becomes "7", and a string stays as it is.
func (k *Keys) Write(w *jsonvalue.Writer, writeValue func(*jsonvalue.Writer) error) error {
	if k.inKey {
		return errNestedKey
	}
	k.inKey = true
	defer func() { k.inKey = false }()
	var key jsonvalue.Writer
	if err := writeValue(&key); err != nil {
		return err
	}
	name, err := key.Result()
	if err == nil && name[0] == '"' {
		name, err = jsontext.AppendUnquote(nil, name)
	}
	w.Key(string(name))
	return err
}
