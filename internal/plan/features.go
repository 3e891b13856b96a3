package plan

import (
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// featureMarks returns the labels of the feature files. A later file wins.
func (p *pass) featureMarks() []marks.Mark {
	if p.cfg.FeaturesDir == "" {
		return nil
	}
	if p.facts.Features.Unknown() {
		return p.kept(facts.SourceFeatures)
	}
	var wanted []marks.Mark
	files, _ := p.facts.Features.Get()
	for _, file := range files {
		source := marks.JoinSource(facts.SourceFeatures, file.Name)
		if err := file.Features.Err(); err != nil {
			p.problem("FeatureFileBroken", "Its labels stay as they are: %s", oneLine(err.Error()))
			wanted = append(wanted, p.kept(source)...)
		}
		for _, fault := range file.Errors {
			p.problem("FeatureIgnored", "%s", oneLine(fault))
		}
		features, _ := file.Features.Get()
		for _, f := range features {
			if f.Expires.IsZero() || !p.reached(f.Expires) {
				wanted = append(wanted, marks.Mark{ID: marks.Label(f.Key), Value: f.Value, Source: source})
			}
		}
	}
	return wanted
}
