package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/payload/expr"
	"example.com/mq/internal/payload/jsonvalue"
)

// randomExpression puts another in the place of each X of a form.
func randomExpression(random *rand.Rand, depth int) string {
	leaves := []string{".a", ".b", ".key", ".list", ".n", ".missing", ".a.b", "1", `"b"`, "null", "$ENV.NO_SUCH", "{n}", ".", "length", `."n"`, `{"n"}`, "@json", "..", ".[]"}
	forms := []string{
		"X | X", "X, X", "X // X", "X + X", "X == X", "X and X", "(X)", "(X)?", "[X]", "-X", "(X)[]", ".a[X]", ".list[X:X]", ".[X]", `"\(X)"`, `.a."\(X)"`,
		`@json "\(X)"`, "{k: (X)}", "{(X): 1}", `{"\(X)": 1}`, "(X) = 1", "(X) |= 1", "X as $v | X", "def f: X; f", "if X then X end", "try (X) catch 1", "path(X)",
	}
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	parts := strings.Split(forms[random.IntN(len(forms))], "X")
	text := parts[0]
	for _, part := range parts[1:] {
		text += randomExpression(random, depth-1) + part
	}
	return text
}

func TestAnExpressionReadsOnlyItsFields(t *testing.T) {
	const payload = `{"a": {"b": 2, "n": {"x": 3}}, "b": true, "key": "b", "list": [4, {"a": 5}], "n": 0, "\u006e": 1, "other": 6}`
	random := rand.New(rand.NewPCG(1, 2))
	narrowed := 0
	for range 5000 {
		text := randomExpression(random, 3)
		e, err := expr.Compile(text, expr.Options{})
		if err != nil {
			continue
		}
		names, known := e.Fields()
		if !known {
			continue
		}
		narrowed++
		part, err := jsonvalue.ParseFields([]byte(payload), names)
		if err != nil {
			t.Fatal(err)
		}
		got, want := fmt.Sprint(e.JSON(expr.Input{Value: part})), fmt.Sprint(e.JSON(inputOf(t, payload)))
		if got != want {
			t.Errorf("%s with only %q gives %s, want %s", text, names, got, want)
		}
	}
	if narrowed < 1000 {
		t.Errorf("the fields of only %d expressions were known", narrowed)
	}
}
