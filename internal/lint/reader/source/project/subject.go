package project

import (
	"path/filepath"
	"slices"
)

// Speaks reports whether isAbout accepts the name of any file, the text of a source, or that of a list of dependencies.
// The first answer is kept, so each caller must pass the same test.
func (p *Project) Speaks(isAbout func(text string) bool) bool {
	type speaks struct{}
	return Once(p, speaks{}, func() bool {
		return slices.ContainsFunc(p.tree.Paths(), func(path string) bool { return isAbout(filepath.Base(path)) }) ||
			slices.ContainsFunc(p.Sources, func(s *Source) bool { return !s.IsForeign() && isAbout(s.Text) }) ||
			slices.ContainsFunc(p.manifests(), isAbout)
	})
}

// manifests returns the texts of the files that name the project's dependencies.
func (p *Project) manifests() (texts []string) {
	names := []string{"package.json", "requirements.txt", "pyproject.toml", "platformio.ini", "pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml"}
	for _, name := range names {
		paths := p.tree.Named(name)
		for _, path := range paths[:min(len(paths), mostCandidates)] {
			if file, err := p.tree.Open(path); err == nil {
				texts = append(texts, file.Text)
			}
		}
	}
	return texts
}
