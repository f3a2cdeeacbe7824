package admission

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/ledger"
)

// searchLimit is the number of partial outcomes that Batch promises to examine.
const searchLimit = 20_000

// search finds the outcomes of all orders of tied pods without trying each
// order. Orders that have reached the same decisions have the same future, so
// it follows one of them; and a pod whose place in the order cannot matter is
// decided at once.
type search struct {
	queue    []applicant
	seen     map[string]bool
	outcomes []Outcome
}

// progress is a partial outcome.
type progress struct {
	held ledger.Ledger
	// decisions is indexed like the queue, and nil for a pod that still waits.
	decisions []*decision
}

func outcomes(queue []applicant, held ledger.Ledger) ([]Outcome, error) {
	s := search{queue: queue, seen: map[string]bool{}}
	if err := s.explore(progress{held: held, decisions: make([]*decision, len(queue))}); err != nil {
		return nil, err
	}
	return s.outcomes, nil
}

// explore adds every outcome that p can lead to. It owns p.decisions.
func (s *search) explore(p progress) error {
	candidates, err := s.advance(&p)
	if err != nil {
		return err
	}
	key := p.key()
	if s.seen[key] {
		return nil
	}
	if len(s.seen) == searchLimit {
		return fmt.Errorf("%w: gave up after %d partial outcomes; give the pods distinct creation times", ErrTooManyOrders, searchLimit)
	}
	s.seen[key] = true

	if len(candidates) == 0 {
		s.outcomes = append(s.outcomes, s.outcome(p))
	}
	for _, i := range candidates {
		decisions, err := s.queue[i].decide(p.held)
		if err != nil {
			return err
		}
		for _, d := range decisions {
			next := progress{held: p.held, decisions: slices.Clone(p.decisions)}
			s.record(&next, i, d)
			if err := s.explore(next); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance takes every decision that involves no choice. It returns the pods of
// which any may come next, or none if the batch is done.
func (s *search) advance(p *progress) ([]int, error) {
	for {
		tied := s.nextTier(*p)
		bystanders := s.bystanders(tied, p.held)
		if len(bystanders) == 0 {
			return tied, nil
		}
		for _, i := range bystanders {
			decisions, err := s.queue[i].decide(p.held)
			if err != nil {
				return nil, err
			}
			if len(decisions) > 1 {
				return []int{i}, nil
			}
			s.record(p, i, decisions[0])
		}
	}
}

// nextTier returns the waiting pods that no waiting pod is ordered before.
func (s *search) nextTier(p progress) []int {
	var tied []int
	for i, d := range p.decisions {
		if d == nil && (len(tied) == 0 || s.queue[i].tier == s.queue[tied[0]].tier) {
			tied = append(tied, i)
		}
	}
	return tied
}

// bystanders returns the tied pods whose place among the others changes
// neither their own decision nor another's.
func (s *search) bystanders(tied []int, held ledger.Ledger) []int {
	// Room only shrinks, so a pod that does not fit now never takes any.
	fits := make([]bool, len(s.queue))
	demand := ledger.Amounts{}
	for _, i := range tied {
		claim := s.queue[i].claim
		if fits[i] = len(held.Insufficient(claim)) == 0 && !held.Ports.Conflict(claim.Ports); fits[i] {
			for name, amount := range claim.Amounts {
				demand[name] += amount
			}
		}
	}

	// A resource is contested if a pod would get it by going first, but might
	// not by going last. That matters even to a pod that is rejected either
	// way, because it can change the reason.
	contested := map[v1.ResourceName]bool{}
	for _, i := range tied {
		for name, amount := range s.queue[i].claim.Amounts {
			others := demand[name]
			if fits[i] {
				others -= amount
			}
			if free := held.Free(name); amount <= free && amount > free-others {
				contested[name] = true
			}
		}
	}

	return slices.DeleteFunc(slices.Clone(tied), func(i int) bool {
		claim := s.queue[i].claim
		for name := range contested {
			if claim.Amounts[name] > 0 {
				return true
			}
		}
		return fits[i] && slices.ContainsFunc(tied, func(j int) bool {
			return j != i && fits[j] && claim.Ports.Conflict(s.queue[j].claim.Ports)
		})
	})
}

func (s *search) record(p *progress, i int, d decision) {
	p.decisions[i] = &d
	if d.admits() {
		p.held = p.held.With(s.queue[i].claim)
	}
}

func (s *search) outcome(p progress) Outcome {
	var o Outcome
	for i, d := range p.decisions {
		if pod := s.queue[i].pod; d.admits() {
			o.Admitted = append(o.Admitted, pod)
		} else {
			o.Rejected = append(o.Rejected, Rejection{Pod: pod, Reason: d.reason, Message: d.message})
		}
	}
	return o
}

// key is equal for two partial outcomes if they differ at most in messages.
func (p progress) key() string {
	var b strings.Builder
	for _, d := range p.decisions {
		if d != nil {
			b.WriteByte('=')
			b.WriteString(d.reason)
		}
		b.WriteByte(',')
	}
	return b.String()
}
