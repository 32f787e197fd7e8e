package gosource

import (
	"go/ast"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// This file knows where settings come from: the environment, flags, viper and the tags of fields.

// evalSetting returns the default of the setting that a call reads, an unknown if it has none, or nil for any other call.
func (e *evaluator) evalSetting(in scope, c *ast.CallExpr, target callee) []value {
	pkg := likelyName(target.owner.importPath)
	switch {
	case pkg == "os" && (target.name == "Getenv" || target.name == "LookupEnv"):
		return e.settingNamed(in, c.Args[0])
	case pkg != "flag" && pkg != "pflag" && pkg != "cobra" && pkg != "viper":
		return nil
	case target.name == "GetString":
		return e.evalKey(in, c.Args[0])
	case defaultOfFlag(c) != nil:
		return e.evalFlag(in, c.Args[0], defaultOfFlag(c))
	}
	return nil
}

func (e *evaluator) settingNamed(in scope, key ast.Expr) []value {
	name, _ := only(e.eval(in, key))
	e.noteSetting(name, name)
	return unknownSetting(name)
}

// evalFlag returns a flag's default. An empty one means that the user gives the value.
func (e *evaluator) evalFlag(in scope, name, byDefault ast.Expr) []value {
	return withoutPlaceholders(append(e.settingNamed(in, name), e.eval(in, byDefault)...), "")
}

// flagOf returns the name and the default of the flag that a write binds a variable to, or nils.
func flagOf(w *write) (name, byDefault ast.Expr) {
	switch n := w.source.(type) {
	case *ast.CallExpr:
		if called := nameOf(n.Fun); called == "StringVar" && len(n.Args) == 4 || called == "StringVarP" && len(n.Args) == 5 {
			return n.Args[1], n.Args[len(n.Args)-2]
		}
	case *ast.CompositeLit:
		if nameOf(n.Type) == "StringFlag" && entryOf(n, "Name") != nil {
			return entryOf(n, "Name"), entryOf(n, "Value")
		}
	}
	return nil, nil
}

func isFlagVariable(w *write) bool {
	name, _ := flagOf(w)
	return name != nil
}

// evalFlagVariable returns what a variable is after its address has been handed on.
func (e *evaluator) evalFlagVariable(in scope, w *write) []value {
	switch name, byDefault := flagOf(w); {
	case byDefault != nil:
		return e.evalFlag(in, name, byDefault)
	case name != nil:
		return e.settingNamed(in, name)
	case nameHas(nameOf(w.source), "env"):
		return unknownSetting(nameOf(w.target))
	}
	return unknown(nameOf(w.target))
}

// evalKey returns the default of a setting that is read by its name.
func (e *evaluator) evalKey(in scope, key ast.Expr) []value {
	name, _ := only(e.eval(in, key))
	e.noteSetting(name, strings.Split(name, ".")...)
	return agreed(append(unknownSetting(name), e.defaultsOfKey(name)...), name)
}

// viperDefaults returns those for a field that viper fills in. The key for the field
// Topic of a type MQTTConfig is taken to be mqtt.topic, and that of a type Config topic.
func (e *evaluator) viperDefaults(m member) []value {
	key, _, _ := strings.Cut(tagOf(m).Get("mapstructure"), ",")
	if key == "" || m.owner.symbol == nil {
		return nil
	}
	section := strings.TrimSuffix(strings.TrimSuffix(m.owner.symbol.name.Name, "Config"), "Settings")
	return e.defaultsOfKey(strings.TrimPrefix(section+"."+key, "."))
}

// A keyDefault is the value in viper's SetDefault, or in the definition of a flag.
type keyDefault struct {
	file *file
	node ast.Expr
}

// defaultsOfKey takes a key in any letter case, as viper does.
func (e *evaluator) defaultsOfKey(key string) (values []value) {
	if e.keyDefaults == nil {
		e.indexKeys()
	}
	for _, d := range e.keyDefaults[strings.ToLower(key)] {
		if !e.step() {
			return unknown(key)
		}
		values = append(values, e.eval(scope{file: d.file}, d.node)...)
	}
	return values
}

func (e *evaluator) indexKeys() {
	e.keyDefaults = map[string][]keyDefault{}
	files := slices.DeleteFunc(slices.Clone(e.files), func(f *file) bool { return f.isTest() || !containsAny(f.text, "SetDefault(", "Flags()", "pflag") })
	for _, f := range parseAll(files) {
		for _, c := range slices.Concat(f.calls["SetDefault"], f.calls["String"], f.calls["StringP"]) {
			node := defaultOfFlag(c.CallExpr)
			if nameOf(c.Fun) == "SetDefault" && len(c.Args) == 2 {
				node = c.Args[1]
			}
			if node == nil {
				continue
			}
			fresh := &evaluator{program: e.program, depth: e.depth}
			if key, isKnown := only(fresh.eval(scope{file: f}, c.Args[0])); isKnown && key != "" {
				e.keyDefaults[strings.ToLower(key)] = append(e.keyDefaults[strings.ToLower(key)], keyDefault{f, node})
			}
		}
	}
}

// defaultOfFlag returns the default in a call that has the form of flag.String or pflag.StringP, or nil.
func defaultOfFlag(c *ast.CallExpr) ast.Expr {
	if name := nameOf(c.Fun); name == "String" && len(c.Args) == 3 || name == "StringP" && len(c.Args) == 4 {
		return c.Args[len(c.Args)-2]
	}
	return nil
}

// declaredDefaults returns those that a setting has without any assignment, and an unknown for the user's own value.
func (e *evaluator) declaredDefaults(m member) []value {
	return slices.Concat(tagDefault(m), e.viperDefaults(m), unknownSetting(m.name.Name))
}

// isConfiguration reports whether a field is one of the program's settings, by its tag or by the names around it.
func isConfiguration(m member) bool {
	names := m.owner.describe()
	if m.owner.symbol == nil {
		names = m.owner.file.path[strings.LastIndexAny(m.owner.file.path, `/\`)+1:]
	}
	return nameHas(names, "conf", "cfg", "setting", "option", "opts") || len(tagDefault(m)) > 0 || tagOf(m).Get("env") != ""
}

func tagOf(m member) reflect.StructTag {
	if m.field.Tag == nil {
		return ""
	}
	tag, _ := strconv.Unquote(m.field.Tag.Value)
	return reflect.StructTag(tag)
}

// tagDefault returns the default that a field's tag gives it, in the forms of the usual libraries, or nothing.
func tagDefault(m member) []value {
	tag := tagOf(m)
	_, inEnv, _ := strings.Cut(tag.Get("env"), "default=")
	for _, s := range []string{tag.Get("default"), tag.Get("envDefault"), tag.Get("env-default"), inEnv} {
		switch {
		case s == "":
		// The default of a list is split at commas, and some libraries expand variables.
		case !isName(m.field.Type, "string") || strings.Contains(s, "${") || strings.Contains(s, ","):
			return unknown(m.name.Name)
		default:
			return known(s)
		}
	}
	return nil
}
