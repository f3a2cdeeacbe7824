package document

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The limits of a quantity. Kubernetes' parser takes minutes over one such as 1e100000000.
const maxQuantityLength = 64

var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{2,}`)

// CheckQuantities refuses the quantities that Decode would, for a node that is to be applied to a value later.
func (n Node) CheckQuantities(of any) error { return n.checkQuantities(reflect.TypeOf(of)) }

func (n Node) checkQuantities(t reflect.Type) (err error) {
	switch {
	case t == nil:
	case t.Kind() == reflect.Pointer:
		return n.checkQuantities(t.Elem())
	case t == reflect.TypeFor[resource.Quantity]() && (len(n.Text()) > maxQuantityLength || hugeExponent.MatchString(n.Text())):
		return n.Errorf("%s is past the limit of a quantity: %d characters, and an exponent of 99", n.found(), maxQuantityLength)
	case t.Kind() == reflect.Slice:
		for _, item := range n.Items() {
			err = cmp.Or(err, item.checkQuantities(t.Elem()))
		}
	case (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && n.IsMapping():
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			err = cmp.Or(err, n.with(pair[0].Value, pair[1]).checkQuantities(typeOf(t, pair[0].Value)))
		}
	}
	return err
}
