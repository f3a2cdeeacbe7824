package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
)

// These keep the whole summary within the 65,536 characters of a comment on GitHub. The list of failures gets the most.
const blockLimit, listLimit = 6_000, 20_000

// markdown is the summary for a pull request. Words from a cluster or a file
// go only into code blocks, where they cannot link, mention or format.
func (r *Report) markdown() string {
	word, why := r.Conclusion()
	page := fmt.Sprintf("## podproof: %s\n\n%s\n", word, why)
	var overview, changes, broken, rest, outcomes, timeline, lines text
	r.describeCoverage(&lines)
	r.describeApplication(&outcomes)
	r.describeTimeline(&timeline)
	r.tallies(&overview)
	r.problems(&overview)
	r.changes(&changes)
	for _, result := range guarantee.Results() {
		for _, e := range r.Guarantees {
			switch {
			case e.Result != result || !e.needsDetail() || r.toldElsewhere(e):
			case r.fails(e):
				r.describe(&broken, e, "")
			default:
				r.describe(&rest, e, "")
			}
		}
	}
	r.observations(&rest)
	r.notJudged(&rest)

	page += block("", r.failureList(listLimit), listLimit) + Block("", overview.String()) + Block("### Against the baseline\n\n", changes.String()) +
		Block("### The changed lines\n\n", lines.String()) + Block("### The application\n\n", outcomes.String()) + Block("### Timeline\n\n", timeline.String()) + Block("### What did not hold\n\n", broken.String())
	if notes := r.bugLinks() + Block("", rest.String()); notes != "" {
		page += "\n<details><summary>Known bugs, skips and notes</summary>\n" + notes + "\n</details>\n"
	}
	return ownPage.ReplaceAllString(page, "see $1 in podproof's docs")
}

// ownPage matches a link into podproof's checkout, which would lead nowhere from a pull request.
var ownPage = regexp.MustCompile(`\bdocs/([\w-]+\.md)#[\w-]+`)

// bugLinks lists the known bugs where their links work. Its words are podproof's own.
func (r *Report) bugLinks() (list string) {
	for _, bug := range guarantee.Bugs() {
		switch {
		case !r.Showed(bug.ID):
		case ownPage.MatchString(bug.Link):
			list += fmt.Sprintf("\n- %s: %s\n", bug.Title, bug.Link)
		default:
			list += fmt.Sprintf("\n- [%s](%s)\n", bug.Title, bug.Link)
		}
	}
	return list
}

// Block returns a heading and a code block, or nothing if there is no content.
func Block(heading, content string) string { return block(heading, content, blockLimit) }

func block(heading, content string, limit int) string {
	if content == "" {
		return ""
	}
	if len(content) > limit {
		content = content[:strings.LastIndexByte(content[:limit], '\n')+1] + "... " + HTMLFile + " has the rest.\n"
	}
	fence := "```"
	for strings.Contains(content, fence) {
		fence += fence
	}
	return "\n" + heading + fence + "text\n" + content + fence + "\n"
}
