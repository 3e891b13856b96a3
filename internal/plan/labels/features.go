package labels

import (
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// addFeatures adds the labels of the feature files. A later file wins.
func (out *Output) addFeatures(in Input) {
	if in.Machine.Features.Unknown() {
		out.Marks = append(out.Marks, in.Owned.From(facts.SourceFeatures)...)
		out.Failed, out.FeaturesPending = append(out.Failed, nfdPrefix+"*"), in.Machine.Features.State() == facts.Pending
	}
	files, _ := in.Machine.Features.Get()
	for _, file := range files {
		source := marks.JoinSource(facts.SourceFeatures, file.Name)
		if file.Features.Err() != nil {
			out.Marks = append(out.Marks, in.Owned.From(source)...)
		}
		features, _ := file.Features.Get()
		for _, f := range features {
			if in.Now.Before(f.Starts) {
				out.Wake(in.Now, f.Starts)
			} else if f.Expires.IsZero() || in.Now.Before(f.Expires) {
				out.Marks = append(out.Marks, marks.Mark{ID: marks.Label(f.Key), Value: f.Value, Source: source})
				out.Wake(in.Now, f.Expires)
			}
		}
	}
}
