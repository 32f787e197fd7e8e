// Package shell reads the calls of mq and of other MQTT clients in shell scripts.
// Each call becomes one client.
//
// It follows a script without running it, into the functions that it calls, the files that
// it includes and the strings that it hands to a shell. A variable has a value only where every
// way through the script gives it the same one, and anything that might change it makes it unknown.
//
//	detect, project                   which files are read, and which of them together
//	source, parse, repair, template   from text to statements
//	script, branch, condition, loop   following statements
//	function, effects, include        following calls and includes
//	nested, runner                    following eval, sh -c and their like
//	scope, assign, either, guess      the values of variables
//	defaults, table                   those from settings, and associative arrays
//	word, parameter, output, field    expanding words
//	program, call, others             finding a client and sorting its arguments
//	image, variable, tedge            clients that go by other names
//	client, dollar, comment, results  turning those into uses
package shell

import (
	"maps"
	"path/filepath"
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.sh, *.bash, templates of those, files whose #! line names a shell, and crontabs.
var Reader = &reader.Reader{
	Name:         "shell",
	Doc:          "shell scripts",
	MatchName:    isScriptName,
	MatchContent: matchContent,
	Read:         read,
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	p, path := projectOf(options), filepath.Clean(file.Path)
	if err, isPart := p.errors[path]; isPart {
		document := p.results.documents[path]
		if document == nil {
			return nil, err
		}
		return []*model.Document{placedIn(file, document)}, err
	}
	// A script that the project does not know by its name may include files all the same.
	if !MayCallMQTT(file.Text) && (isScriptName(reader.NameOf(path)) || !includesMQTT(options.Tree, file)) {
		return nil, nil
	}
	s := follow(newSource(file.Whole()), nil, "", options)
	s.reportMissing()
	document, err := s.document(), s.files[0].err
	switch {
	case !s.mayCall():
		return nil, nil
	case err != nil && len(document.Clients)+len(document.Expansions) == 0:
		return nil, err
	}
	return []*model.Document{document}, err
}

// ReadExcerpt reads shell code that is part of another kind of file. The variables are those that
// its environment is known to set. Their values and the code may hold the marks of package model.
// The document is never nil, and with an error it has the calls that could be read.
func ReadExcerpt(code textfile.Excerpt, variables map[string]string, options reader.Options) (*model.Document, error) {
	return ReadExcerptIn("", code, variables, options)
}

// ReadExcerptIn is [ReadExcerpt] for code that runs in an image.
func ReadExcerptIn(image Image, code textfile.Excerpt, variables map[string]string, options reader.Options) (*model.Document, error) {
	if code.File == nil {
		return &model.Document{}, nil
	}
	if variables == nil {
		variables = map[string]string{}
	}
	s := follow(newSource(code), variables, image, options)
	// A few commands often start by including a file that is no part of the project, as Python's activate is.
	if s.hasUnknownTopic {
		s.reportMissing()
	}
	document := s.document()
	if image == "" && !s.mayCall() && !slices.ContainsFunc(slices.Collect(maps.Values(variables)), MayCallMQTT) {
		document.Skipped = nil
	}
	return document, s.files[0].err
}

// document returns the results of a script that was followed on its own, with those in the files that it includes.
func (s *script) document() *model.Document {
	src, all := s.files[0], s.results
	s.results.skip(src, src.skipped...)
	if len(s.files) > 1 {
		all = newResults()
		all.add(s.results, func(string) string { return src.code.File.Path })
	}
	return all.documentOf(src.code.File.Path)
}

// mayCall reports whether the script or a file that it includes may call a client.
func (s *script) mayCall() bool {
	return slices.ContainsFunc(s.files, func(f *source) bool { return f.mayCall })
}
