package report

import (
	"encoding/xml"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/reporters"

	"github.com/podproof/podproof/framework/guarantee"
)

// junit has one test case for each guarantee and invariant, and one more if the run itself
// had problems. Only a guarantee that held is a pass.
func (r *Report) junit() ([]byte, error) {
	suite := reporters.JUnitTestSuite{Name: "podproof", Package: "podproof"}
	suite.Properties.Properties = []reporters.JUnitProperty{{Name: "kubernetes", Value: r.Kubernetes}}
	for _, e := range r.Guarantees {
		suite.TestCases = append(suite.TestCases, r.testCase(e))
	}
	if r.Baseline != nil {
		suite.TestCases = append(suite.TestCases, r.baselineCase())
	}
	if r.Application != nil && r.Application.Limited {
		suite.TestCases = append(suite.TestCases, r.applicationCase())
	}
	problems := r.Problems
	if code, why := r.withCoverage(ExitOK, ""); code != ExitOK {
		problems = append(slices.Clone(problems), strings.TrimSpace(why))
	}
	if _, why := r.Conclusion(); len(problems) == 0 && !r.Exercised() && r.Count(guarantee.Inconclusive) == 0 {
		problems = []string{why} // Tools that read only this file would see nothing but skips.
	}
	if len(problems) > 0 {
		suite.TestCases = append(suite.TestCases, reporters.JUnitTestCase{
			Name: "the run", Classname: "podproof", Status: string(guarantee.Inconclusive),
			Error: &reporters.JUnitError{Message: problems[0], Type: "no-verdict", Description: strings.Join(problems, "\n")},
		})
	}
	for _, c := range suite.TestCases {
		suite.Tests++
		suite.Time += c.Time
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	content, err := xml.MarshalIndent(reporters.JUnitTestSuites{
		Tests: suite.Tests, Disabled: suite.Skipped, Errors: suite.Errors, Failures: suite.Failures, Time: suite.Time,
		TestSuites: []reporters.JUnitTestSuite{suite},
	}, "", "  ")
	return []byte(xml.Header + string(content) + "\n"), err
}

func (r *Report) testCase(e Entry) reporters.JUnitTestCase {
	c := reporters.JUnitTestCase{Name: e.ID, Classname: "podproof", Status: string(e.Result)}
	var account string
	for _, spec := range e.Specs {
		c.Time += spec.Seconds
		account += Explain(spec.Verdict)
	}
	message := string(e.Result) + ": " + e.Claim
	broke := e.Result == guarantee.Violated || r.Strict && len(e.KnownBugs) > 0
	switch {
	case (broke || e.Result == guarantee.Inconclusive) && !r.fails(e):
		c.Skipped, c.SystemOut = &reporters.JUnitSkipped{Message: string(e.Result) + ", and no worse than in the baseline"}, account
	case broke:
		c.Failure = &reporters.JUnitFailure{Message: message, Type: string(e.Result), Description: account}
	case e.Result == guarantee.Inconclusive:
		c.Error = &reporters.JUnitError{Message: message, Type: string(e.Result), Description: account}
	case e.Result == guarantee.KnownBug:
		words := []string{"known-bug:"}
		for _, bug := range e.KnownBugs {
			words = appendNew(words, bug.Link)
		}
		c.Skipped, c.SystemOut = &reporters.JUnitSkipped{Message: strings.Join(words, " ")}, account
	case e.Result == guarantee.NotApplicable:
		c.Skipped = &reporters.JUnitSkipped{Message: "not-applicable: " + e.Reason}
	}
	return c
}

// baselineCase fails for all that got worse, some of which has no case of its own.
func (r *Report) baselineCase() reporters.JUnitTestCase {
	var changes text
	r.changes(&changes)
	c := reporters.JUnitTestCase{Name: "no worse than the baseline", Classname: "podproof", Status: string(guarantee.Held), SystemOut: changes.String()}
	if worse := r.Baseline.Worse; len(worse) > 0 {
		c.Status, c.Failure = string(guarantee.Violated), &reporters.JUnitFailure{Message: worse[0].String(), Type: "worse", Description: changes.String()}
	}
	return c
}

func (r *Report) applicationCase() reporters.JUnitTestCase {
	var outcomes text
	r.describeApplication(&outcomes)
	c := reporters.JUnitTestCase{Name: "the application", Classname: "podproof", Status: string(guarantee.Held), SystemOut: outcomes.String()}
	switch code, why := r.withApplication(ExitOK, "see the other cases."); code {
	case ExitViolated:
		c.Status, c.Failure = string(guarantee.Violated), &reporters.JUnitFailure{Message: why, Type: "application", Description: outcomes.String()}
	case ExitNoVerdict:
		c.Status, c.Error = string(guarantee.Inconclusive), &reporters.JUnitError{Message: why, Type: "no-verdict", Description: outcomes.String()}
	}
	return c
}
