package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// link gives every type its full name, and every field its type and encoding.
func (s *Set) link() error {
	linkers := make([]linker, len(s.files))
	for i, f := range s.files {
		scope, err := s.root.addPackage(f.packageName)
		if err != nil {
			return f.errorf(0, "%w", err)
		}
		linkers[i] = linker{set: s, file: f}
		err = linkers[i].declare(&f.body, scope)
		if err != nil {
			return err
		}
	}
	for _, l := range linkers {
		err := l.resolve()
		if err != nil {
			return err
		}
	}
	for _, m := range s.messages {
		err := m.message.index(m.file)
		if err != nil {
			return err
		}
	}
	return nil
}

// A linker works on one file.
type linker struct {
	set    *Set
	file   *file
	view   view
	fields []scopedField
}

type scopedField struct {
	*Field
	// scope is the message that it is in, or for an extension perhaps the package.
	scope       *symbol
	isExtension bool
}

func (l *linker) declare(b *body, scope *symbol) error {
	for _, f := range b.extensions {
		l.fields = append(l.fields, scopedField{f, scope, true})
	}
	for _, e := range b.enums {
		s, err := l.addSymbol(e.declaration, scope)
		if err != nil {
			return err
		}
		if s != nil {
			s.enum, e.FullName = e, s.fullName
			e.Closed = e.features.or(l.file.features)[enumType] == closed
		}
	}
	for _, m := range b.messages {
		s, err := l.addSymbol(m.declaration, scope)
		if err == nil && s != nil {
			err = l.declareMessage(m, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) declareMessage(m *Message, s *symbol) error {
	s.message, m.FullName = m, s.fullName
	l.set.messages = append(l.set.messages, s)
	for _, f := range m.Fields {
		l.fields = append(l.fields, scopedField{f, s, false})
	}
	return l.declare(&m.body, s)
}

// addSymbol returns nil for a copy of a well-known type.
func (l *linker) addSymbol(d declaration, scope *symbol) (*symbol, error) {
	s, isNew, err := scope.child(d.name)
	switch {
	case err != nil:
		return nil, l.file.errorf(d.offset, "%w", err)
	case isNew:
		s.file = l.file
		return s, nil
	case s.file == nil:
		return nil, l.file.errorf(d.offset, "%s is already the name of a package", s.fullName)
	case s.file.isBuiltIn:
		return nil, nil
	}
	return nil, l.file.errorf(d.offset, "%s is already defined in %.200q", s.fullName, s.file.path)
}

func (l *linker) resolve() error {
	l.view = view{files: map[*file]bool{}, packages: map[*symbol]bool{}}
	l.view.add(l.file, &l.set.root, true)
	l.view.add(l.set.files[0], &l.set.root, false)
	for _, f := range l.fields {
		err := l.resolveField(f)
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) resolveField(f scopedField) error {
	owner := f.scope
	if f.isExtension {
		owner = findType(f.extendee, f.scope, l.view.sees)
		switch {
		case owner == nil && len(l.view.missing) > 0:
			return nil // as a rule it defines an option
		case owner == nil:
			return l.noSuchType(f, f.extendee)
		case owner.message == nil || owner.message.isMapEntry || owner.file.isBuiltIn:
			return l.file.errorf(f.offset, "%s cannot be extended", owner.fullName)
		}
		f.JSONName = "[" + f.scope.qualify(f.name) + "]"
		f.extendee = owner.fullName
		owner.message.Fields = append(owner.message.Fields, f.Field)
	}
	if f.Number < 1 || f.Number > wire.MaxNumber {
		return l.file.errorf(f.offset, "the number of %.60s must be from 1 to %d", f.name, wire.MaxNumber)
	}
	if !f.Kind.isScalar() {
		found := findType(f.typeName, f.scope, l.view.sees)
		switch {
		case found != nil:
			f.setType(found)
		case len(l.view.missing) == 0:
			return l.noSuchType(f, f.typeName)
		case owner.message.Err == nil:
			owner.message.Err = l.noSuchType(f, f.typeName)
		}
	}
	f.applyFeatures(f.features.or(l.file.features), owner.message)
	return nil
}

func (f *Field) setType(s *symbol) {
	f.Message, f.Enum = s.message, s.enum
	switch {
	case s.enum != nil:
		f.Kind = Enumerated
	case f.Kind != Group:
		f.Kind = Nested
	}
}

func (f scopedField) applyFeatures(all features, owner *Message) {
	if f.Kind == Nested && all[messageEncoding] == delimited && !f.IsMap() && !owner.isMapEntry {
		f.Kind = Group
	}
	if all[fieldPresence] == legacyRequired && !f.Repeated {
		owner.Required = append(owner.Required, f.Field)
	}
	f.JSONName = cmp.Or(f.JSONName, CamelCase(f.name))
	f.Packed = f.Repeated && f.Kind.CanPack() && all[repeatedEncoding] == packed
	f.HasPresence = all[fieldPresence] != implicit || f.Message != nil || f.Oneof != "" || f.isExtension || owner.isMapEntry
}

func (l *linker) noSuchType(f scopedField, name string) error {
	const mostListed = 5
	unseen := findType(name, f.scope, func(*symbol) bool { return true })
	var advice string
	switch missing := l.view.missing; {
	case len(missing) > 0:
		names := strings.Trim(fmt.Sprintf("%.200q", missing[:min(len(missing), mostListed)]), "[]")
		advice = "mq cannot find the import " + strings.ReplaceAll(names, `" "`, `" or "`) + ", so name the folder that it is below with --schema-path"
		if l.file.text == nil {
			advice += ", or make the set with protoc --include_imports"
		}
	case unseen != nil:
		advice = fmt.Sprintf("import %.200q, which has it", unseen.file.path)
	default:
		advice = "check its spelling and the imports"
	}
	return l.file.errorf(f.offset, "%.60s needs the type %.200q, which is not defined; %s", f.name, name, advice)
}

// index orders the fields, once all extensions are known, and checks what a codec relies on.
func (m *Message) index(in *file) error {
	slices.SortStableFunc(m.Fields, func(a, b *Field) int { return cmp.Compare(a.Number, b.Number) })
	if m.isMapEntry && !m.hasKeyAndValue() {
		return in.errorf(m.offset, "a map needs an integer, a bool or a string for its key, and one value")
	}
	m.byName = map[string]*Field{}
	for _, f := range m.Fields {
		if f.extendee != "" {
			continue
		}
		m.byName[f.name] = f
		if f.Kind == Group && f.Message != nil && strings.ToLower(f.Message.name) == f.name {
			m.byName[f.Message.name] = f
		}
	}
	jsonNames := map[string]bool{}
	for i, f := range m.Fields {
		switch {
		case m.Err != nil:
		case i > 0 && m.Fields[i-1].Number == f.Number:
			m.Err = in.errorf(m.offset, "%s gives the number %d to both %.60s and %.60s", m.FullName, f.Number, m.Fields[i-1].name, f.name)
		case jsonNames[f.JSONName]:
			m.Err = in.errorf(m.offset, "%s has two fields that are %.60q in JSON; give one a json_name", m.FullName, f.JSONName)
		}
		jsonNames[f.JSONName] = true
		m.byName[f.JSONName] = f
	}
	return nil
}

func (m *Message) hasKeyAndValue() bool {
	if len(m.Fields) != 2 {
		return false
	}
	key, value := m.Fields[0], m.Fields[1]
	isKey := key.Kind.isScalar() && key.Kind != Float && key.Kind != Double && key.Kind != Bytes
	return isKey && key.Number == 1 && value.Number == 2 && !key.Repeated && !value.Repeated
}
