package sourceedit

import (
	"strings"
	"testing"
	"testing/fstest"
)

const shop = `package shop

import "log"

func open() { log.Print(door.key) }

func (t *till[T]) open() {
	count(t.coins, t.notes)
	if err := t.unlock(); err != nil {
		ring()
	} else if jammed() {
		ring()
	}
	switch {
	case busy():
		wait(func() { sigh() })
	}
}
`

var (
	upstream = fstest.MapFS{"shop.go": {Data: []byte(shop)}}
	openShop = Func{"shop.go", "open"}
	openTill = Func{"shop.go", "till.open"}
)

func oneLine(source string) string {
	return strings.Join(strings.Fields(source), " ")
}

func TestEdits(t *testing.T) {
	for name, test := range map[string]struct {
		edits    []Edit
		was, now string
	}{
		"a function, not the method of that name": {[]Edit{openShop.AtStart("a()")}, "{ log", "{ a() log"},
		"a method":                      {[]Edit{openTill.AtStart("a()")}, "count", "a() count"},
		"before a call":                 {[]Edit{openTill.Before("count", "a()")}, "count", "a() count"},
		"after a name":                  {[]Edit{openTill.After("t.coins", "a()")}, "t.notes)", "t.notes) a()"},
		"outside the header of an if":   {[]Edit{openTill.After("t.unlock", "a()")}, "switch", "a() switch"},
		"outside an else":               {[]Edit{openTill.Before("jammed", "a()")}, "if err", "a() if err"},
		"outside the list of a case":    {[]Edit{openTill.Before("busy", "a()")}, "switch", "a() switch"},
		"inside a case":                 {[]Edit{openTill.Before("wait", "a()")}, "wait", "a() wait"},
		"inside a closure":              {[]Edit{openTill.After("sigh", "a()")}, "sigh()", "sigh() a()"},
		"the nth use":                   {[]Edit{openTill.After("ring", "a()").Nth(2)}, "} switch", "a() } switch"},
		"around a call":                 {[]Edit{openTill.Wrap("jammed", "on || $")}, "jammed()", "(on || jammed())"},
		"around a name":                 {[]Edit{openTill.Wrap("t.notes", "-$")}, "t.notes", "(-t.notes)"},
		"around an argument":            {[]Edit{openTill.WrapArgument("count", 1, "f($)")}, "t.coins", "(f(t.coins))"},
		"statements keep their order":   {[]Edit{openTill.After("sigh", "a()"), openTill.After("sigh", "b()")}, "sigh()", "sigh() a() b()"},
		"edits do not see each other":   {[]Edit{openTill.After("sigh", "sigh()"), openTill.After("sigh", "b()")}, "sigh()", "sigh() sigh() b()"},
		"a later wrap is outside":       {[]Edit{openTill.Wrap("busy", "f($, 1)"), openTill.Wrap("busy", "g($, 2)")}, "busy()", "(g((f(busy(), 1)), 2))"},
		"a wider wrap is outside":       {[]Edit{openShop.Wrap("door.key", "f($)"), openShop.Wrap("door", "g($)")}, "door.key", "(f((g(door)).key))"},
		"statements are outside a wrap": {[]Edit{openTill.After("sigh", "b()"), openTill.Wrap("sigh", "f($)"), openTill.Before("sigh", "a()")}, "sigh()", "a() (f(sigh())) b()"},
		"only missing imports, once":    {[]Edit{openShop.AtStart("").Importing("log", "os"), openTill.AtStart("").Importing("os")}, "shop", `shop import "os"`},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := Changes{Edits: test.edits}.Files(upstream)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := oneLine(files["shop.go"]), strings.Replace(oneLine(shop), test.was, test.now, 1); got != want {
				t.Errorf("\n got: %s\nwant: %s", got, want)
			}
		})
	}
}

func TestAnEditThatCannotBeMadeSaysWhy(t *testing.T) {
	for want, edit := range map[string]Edit{
		"cannot edit open: open gone.go":                               Func{"gone.go", "open"}.AtStart(""),
		"cannot edit safe.open in shop.go: there is no such function":  Func{"shop.go", "safe.open"}.AtStart(""),
		"till.open in shop.go: expected one use of log.Print, found 0": openTill.Before("log.Print", ""),
		"expected one use of coins, found 0":                           openTill.Before("coins", ""),
		"expected one use of ring, found 2":                            openTill.Before("ring", ""),
		"wanted use 3 of ring, found 2":                                openTill.Before("ring", "").Nth(3),
		"count is not called with an argument 3":                       openTill.WrapArgument("count", 3, "$"),
		"t.coins is not called with an argument 1":                     openTill.WrapArgument("t.coins", 1, "$"),
		"needs exactly one $":                                          openTill.Wrap("busy", "$ && $"),
		"do not leave valid Go: shop.go":                               openTill.AtStart("if {"),
	} {
		if _, err := (Changes{Edits: []Edit{edit}}).Files(upstream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAddedFilesCanBeEdited(t *testing.T) {
	changes := Changes{
		Added: map[string]string{"edited.go": shop, "plain.go": shop},
		Edits: []Edit{Func{"edited.go", "open"}.AtStart("greet()")},
	}
	files, err := changes.Files(upstream)
	if err != nil {
		t.Fatal(err)
	}
	if len(files) != 2 || !strings.Contains(files["edited.go"], "greet()") || files["plain.go"] != shop || changes.Added["edited.go"] != shop {
		t.Errorf("got %v from %v", files, changes.Added)
	}
}

func TestEveryChangeChangesTheKey(t *testing.T) {
	edit := openTill.After("ring", "a()")
	seen := map[string]int{}
	for i, changes := range []Changes{
		{},
		{Own: map[string]string{"a.go": shop}},
		{Added: map[string]string{"a.go": shop}},
		{Edits: []Edit{edit}},
		{Edits: []Edit{edit.Nth(1)}},
		{Edits: []Edit{edit.Importing("os")}},
		{Edits: []Edit{openTill.Before("ring", "a()")}},
	} {
		key := changes.key()
		if earlier, taken := seen[key]; taken {
			t.Errorf("changes %d and %d have the same key", earlier, i)
		}
		seen[key] = i
	}
}
