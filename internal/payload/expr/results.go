package expr

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"example.com/mq/internal/payload/jsonvalue"
)

// resultOverhead makes empty results count towards the limit too.
const resultOverhead = 24

// collect returns every result or none, so that a message is never printed in part.
func (e *Expr) collect(input Input, write func(any) ([]byte, error)) ([][]byte, error) {
	var texts [][]byte
	size := 0
	err := e.run(input, func(result any) (bool, error) {
		text, err := write(result)
		size += len(text) + resultOverhead
		if err == nil && size > jsonvalue.MaxSize {
			err = jsonvalue.ErrTooLarge
		}
		if err != nil {
			return false, fmt.Errorf("its result cannot be written: %w", err)
		}
		texts = append(texts, text)
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return texts, nil
}

func textOf(value any) ([]byte, error) {
	if text, ok := value.(string); ok {
		return []byte(text), nil
	}
	return jsonOf(value)
}

// jsonOf is used in place of gojq.Marshal, which has no limits. A few steps can
// make a value that shares its parts, and whose text no memory would hold.
func jsonOf(value any) ([]byte, error) {
	var w jsonvalue.Writer
	writeValue(&w, value)
	return w.Result()
}

func writeValue(w *jsonvalue.Writer, value any) {
	if w.Err() != nil {
		return
	}
	switch value := value.(type) {
	case nil:
		w.Null()
	case bool:
		w.Bool(value)
	case int:
		w.Int(int64(value))
	case float64:
		writeFloat(w, value)
	case *big.Int:
		w.Raw(value.String())
	case json.Number:
		w.Raw(string(value))
	case string:
		w.String(value)
	case []any:
		w.BeginArray()
		for _, element := range value {
			writeValue(w, element)
		}
		w.EndArray()
	case map[string]any:
		w.BeginObject()
		for _, name := range slices.Sorted(maps.Keys(value)) {
			w.Key(name)
			writeValue(w, value[name])
		}
		w.EndObject()
	}
}

// writeFloat follows jq in what it makes of NaN and the infinities.
func writeFloat(w *jsonvalue.Writer, f float64) {
	if math.IsNaN(f) {
		w.Null()
		return
	}
	w.Float(min(max(f, -math.MaxFloat64), math.MaxFloat64), 64)
}
