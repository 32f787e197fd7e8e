package esphome

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// An inclusion is one file as one include brings it in. The nil value is the device's own file.
type inclusion struct {
	root yamldoc.Node
	// variables are the vars of the include, and the defaults of the file.
	variables map[string]variable
	outer     *inclusion
	includers []*textfile.File
}

// include returns the files that an include brings in, and why it could not read one of them.
func (d *device) include(n yamldoc.Node, outer *inclusion) (inclusions []*inclusion, err error) {
	if d.document.Example {
		return nil, nil
	}
	name := n
	if n.IsMapping() {
		name = n.Get("file")
	}
	expanded := d.substitute(name.Text(), outer, false)
	if expanded == "" || model.HasUnknown(expanded) {
		return nil, n.Place().Errorf("the name of the included file is not known")
	}
	includers := []*textfile.File{n.File()}
	if outer != nil {
		includers = slices.Concat(outer.includers, includers)
	}
	paths, err := smarthome.IncludedPaths(d.tree, n, expanded)
	for _, path := range paths {
		d.budget--
		root, loadErr := smarthome.LoadIncluded(d.tree, path, includers)
		if loadErr != nil {
			err = loadErr
		}
		if !root.Exists() {
			continue
		}
		in := &inclusion{root: root, variables: map[string]variable{}, outer: outer, includers: includers}
		d.declare(in.variables, n.Get("vars"), outer)
		d.declare(in.variables, root.Get("defaults"), outer)
		inclusions = append(inclusions, in)
	}
	if err != nil {
		err = n.Place().Errorf("%w", err)
	}
	return inclusions, err
}

// declare adds those pairs of a mapping that are not among the variables yet.
func (d *device) declare(variables map[string]variable, mapping yamldoc.Node, in *inclusion) {
	for key, value := range mapping.Pairs() {
		d.budget--
		name := strings.TrimPrefix(key.Text(), "$")
		if _, found := variables[name]; !found {
			variables[name] = variable{value, in}
		}
	}
}

// gatherSubstitutions collects those of a configuration and of its packages. Its
// own win over those of a package, and those of a later package over an earlier one's.
func (d *device) gatherSubstitutions(root yamldoc.Node, in *inclusion) {
	d.eachMapping(root, in, func(mapping yamldoc.Node, in *inclusion) {
		d.hasCore = d.hasCore || mapping.Get("esphome").Exists()
		d.eachMapping(mapping.Get("substitutions"), in, func(substitutions yamldoc.Node, in *inclusion) {
			d.declare(d.substitutions, substitutions, in)
		})
	})
	d.eachMapping(root, in, func(mapping yamldoc.Node, in *inclusion) {
		for _, p := range slices.Backward(packagesOf(mapping)) {
			if isRemote(p) {
				d.unread = append(d.unread, p.Place().Errorf("a package from another repository is not read"))
				continue
			}
			d.gatherSubstitutions(p, in)
		}
	})
}

// eachMapping visits a mapping, or the one that a node includes, and then those that are merged into it.
func (d *device) eachMapping(n yamldoc.Node, in *inclusion, visit func(yamldoc.Node, *inclusion)) {
	d.budget--
	switch {
	case d.budget < 0:
	case smarthome.IsInclude(n):
		inclusions, _ := d.include(n, in) // the walk for topics meets the same fault, and reports it
		for _, inner := range inclusions {
			d.eachMapping(inner.root, inner, visit)
		}
	case n.IsMapping():
		visit(n, in)
		for _, merged := range n.TaggedMerges() {
			d.eachMapping(merged, in, visit)
		}
	}
}

func packagesOf(root yamldoc.Node) []yamldoc.Node {
	section := root.Get("packages")
	if !section.IsMapping() || smarthome.IsInclude(section) {
		return section.AsList()
	}
	var packages []yamldoc.Node
	for _, p := range section.Pairs() {
		packages = append(packages, p)
	}
	return packages
}

func isRemote(p yamldoc.Node) bool { return p.Get("url").Exists() || strings.Contains(p.Text(), "://") }
