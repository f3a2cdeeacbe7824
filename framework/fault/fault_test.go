package fault

import (
	"fmt"
	"io/fs"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/reference/lifecycle"
)

// lacks returns the parts that a fault with that script is missing.
func lacks(f Fault, script string) (parts []string) {
	defines := func(function string) bool { return regexp.MustCompile(`(?m)^` + function + `\(\)`).MatchString(script) }
	for part, has := range map[string]bool{
		"a Name in lower case, with dashes": regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(f.Name) && f.Name != "none",
		"Does":                              f.Does != "",
		"Proof":                             f.Proof != "",
		"Effect":                            f.Effect != lifecycle.UnknownEffect,
		"Consent":                           f.Consent == DisruptNodes || f.Consent.Word != "" && f.Consent.Harm != "",
		"a function inject":                 defines("inject"),
		"a function undo":                   defines("undo"),
		"a call of prove or stop_unit":      regexp.MustCompile(`(?m)^[^#]*\b(prove|stop_unit) `).MatchString(script),
	} {
		if !has {
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	return parts
}

func TestEachFaultHasEveryPart(t *testing.T) {
	harms := map[string]string{}
	for _, f := range All() {
		script, err := scripts.ReadFile("scripts/" + f.Script)
		if err != nil {
			t.Errorf("fault %q lacks its Script: %v", f.Name, err)
		}
		if parts := lacks(f, f.Source()); parts != nil {
			t.Errorf("fault %q lacks %s", f.Name, strings.Join(parts, "; "))
		}
		if out, err := exec.Command("sh", "-nc", Prelude+string(script)).CombinedOutput(); err != nil {
			t.Errorf("the script of %q is not valid: %s", f.Name, out)
		}
		if found, _ := Find(f.Name); found != f {
			t.Errorf("two faults are named %q", f.Name)
		}
		if harm, used := harms[f.Consent.Word]; used && harm != f.Consent.Harm {
			t.Errorf("fault %q gives --allow %s another meaning", f.Name, f.Consent.Word)
		}
		harms[f.Consent.Word] = f.Consent.Harm
	}
}

func TestEachMissingPartIsNoticed(t *testing.T) {
	const want = "[Consent Does Effect Proof a Name in lower case, with dashes a call of prove or stop_unit a function inject a function undo]"
	if got := fmt.Sprint(lacks(Fault{}, "# prove it\n")); got != want {
		t.Errorf("an empty fault lacks only %s", got)
	}
}

func TestEachScriptHasAFault(t *testing.T) {
	files, err := fs.ReadDir(scripts, "scripts")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if name := file.Name(); !slices.Contains([]string{"prelude.sh", "loops.sh", "thaw.sh"}, name) && !slices.ContainsFunc(All(), func(f Fault) bool { return f.Script == name || slices.Contains(strings.Fields(f.Uses), name) }) {
			t.Errorf("no fault in table.go has the script %s", name)
		}
	}
}
