package project

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// Subclasses returns the classes outside tests that directly extend a class.
func (p *Project) Subclasses(class *outline.Scope) []*outline.Scope {
	type subclasses struct{ *outline.Scope }
	return Once(p, subclasses{class}, func() (found []*outline.Scope) {
		for _, s := range near(p.bases()[class.Name], class.Path) {
			if s.file() == nil || p.isTest(s.Path) {
				continue
			}
			for _, other := range p.classesByBase(s.file())[class.Name] {
				if len(found) < mostCandidates && slices.Contains(p.Classes(other.File, class.Name), class) {
					found = append(found, other)
				}
			}
		}
		return found
	})
}

// mayExtend reports whether a word stands after the keyword of a class, on the same line.
func mayExtend(before, word, _ string) bool {
	if word[0] < 'A' || word[0] > 'Z' {
		return false
	}
	before = before[max(len(before)-160, 0):]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Contains(line, "class ") || strings.Contains(line, "extends ") || strings.HasSuffix(line, ": ")
}

func (p *Project) classesByBase(f *outline.File) map[string][]*outline.Scope {
	type classes struct{ *outline.File }
	return Once(p, classes{f}, func() map[string][]*outline.Scope {
		byBase := map[string][]*outline.Scope{}
		for _, named := range f.Classes {
			for _, class := range named {
				for _, base := range Bases(class) {
					byBase[base] = append(byBase[base], class)
				}
			}
		}
		for _, list := range byBase {
			slices.SortFunc(list, func(a, b *outline.Scope) int { return a.From - b.From })
		}
		return byBase
	})
}

// superCalls returns the calls by which the subclasses of a constructor's class run it.
func (p *Project) superCalls(constructor *outline.Scope) (calls []*outline.Call) {
	classes := p.Classes(constructor.File, constructor.Owner)
	if len(classes) == 0 {
		return nil
	}
	overloads := p.Constructors(constructor.File, constructor.Owner)
	for _, subclass := range p.Subclasses(classes[0]) {
		for _, name := range []string{"__init__", "super", "base"} {
			all := p.CallsOf(subclass.File, name)
			first, _ := slices.BinarySearchFunc(all, subclass.From, func(c *outline.Call, from int) int { return c.At - from })
			for _, c := range all[first:min(first+mostCandidates, len(all))] {
				isSuper := c.Receiver.First() == "super" || name != "__init__" && c.Language != outline.Python
				if isSuper && subclass.Contains(c.At) && Overload(overloads, c.Arguments(), c.Scope()) == constructor {
					calls = append(calls, c)
				}
			}
		}
	}
	return calls
}

// baseMethods returns the overloads of a method that a class inherits.
func (p *Project) baseMethods(from *outline.File, class, name string) []*outline.Scope {
	classes := p.Classes(from, class)
	if len(classes) == 0 {
		return nil
	}
	for _, base := range Bases(classes[0]) {
		if found := p.Methods(classes[0].File, base, name); len(found) > 0 {
			return found
		}
	}
	return nil
}
