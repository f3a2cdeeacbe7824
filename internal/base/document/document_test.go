package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/base/document"
)

func readPods(content string) (pods []v1.Pod, err error) {
	documents, err := document.Read("in.yaml", strings.NewReader(content))
	for _, d := range documents {
		var pod v1.Pod
		if err := d.Decode(&pod); err != nil {
			return nil, err
		}
		pods = append(pods, pod)
	}
	return pods, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		plain  = "metadata:\n  name: café\nspec:\n  hostNetwork: true\n"
		asJSON = "{\n\t\"metadata\": {\"name\": \"café\"},\n\t\"spec\": {\"hostNetwork\": true}\n}"
	)
	utf16 := func(order unicode.Endianness) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain + "---\r\n" + plain)
		return encoded
	}
	want, _ := readPods(plain + "---\n" + plain)
	if len(want) != 2 || want[1].Name != "café" || !want[1].Spec.HostNetwork {
		t.Fatalf("the plain file gives %v", want)
	}
	for name, content := range map[string]string{
		"empty documents":         "---\n# nothing\n---\n" + plain + "---\n---\n" + plain + "---\n",
		"Windows":                 "\ufeff" + strings.ReplaceAll(plain+"---\n"+plain, "\n", "\r\n"),
		"UTF-16 LE":               utf16(unicode.LittleEndian),
		"UTF-16 BE":               utf16(unicode.BigEndian),
		"JSON in a row":           asJSON + asJSON + "\n",
		"JSON's escapes":          asJSON + `{"metadata": {"name": "caf\u00e9"}, "spec": {"hostNetwork": true}}`,
		"a list of merges":        plain + "---\n<<: [{metadata: {name: café}}, {metadata: {}, spec: {hostNetwork: true}}]\n",
		"JSON and YAML":           asJSON + "\n---\n" + plain,
		"JSON on its own lines":   asJSON + "\n{\"metadata\"\n:\n{\"name\": \"café\", \"labels\": null}, \"spec\": {\"hostNetwork\": true}}",
		"a merge after the field": plain + "---\nmetadata: {name: café}\nspec: {hostNetwork: true, <<: {hostNetwork: false}}\n",
		"two merges":              plain + "---\n<<: {metadata: {name: café}}\n<<: {metadata: {}, spec: {hostNetwork: true}}\n",
		"older YAML":              strings.Replace(plain, "true", "yes", 1) + "---\n" + plain,
		"a merge":                 plain + "---\nmetadata: {name: café}\nspec: {<<: {hostNetwork: false}, hostNetwork: true}\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readPods(content)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestScriptsAndModesKeepTheirValues(t *testing.T) {
	pods, err := readPods("spec:\n  volumes: [{configMap: {defaultMode: 0644}}]\n  containers:\n  - args:\n    - |2\n        a: 1\n      b\n    - >\n      c\n      d\n    - 'yes'\n")
	if err != nil {
		t.Fatal(err)
	}
	spec := pods[0].Spec
	if diff := cmp.Diff([]string{"  a: 1\nb\n", "c d\n", "yes"}, spec.Containers[0].Args); diff != "" || *spec.Volumes[0].ConfigMap.DefaultMode != 0o644 {
		t.Errorf("mode %o\n%s", *spec.Volumes[0].ConfigMap.DefaultMode, diff)
	}
}

func TestEscapesThatOnlyJSONHas(t *testing.T) {
	if pods, err := readPods(`{"metadata": {"name": "a\/b \ud83d\ude00\n\""}}`); err != nil || pods[0].Name != "a/b \U0001F600\n\"" {
		t.Errorf("it gives %v, %v", pods, err)
	}
}

func TestAQuotedMergeKeyIsText(t *testing.T) {
	if pods, err := readPods(`metadata: {annotations: {"<<": a}}`); err != nil || pods[0].Annotations["<<"] != "a" {
		t.Errorf("it gives %v, %v", pods, err)
	}
}

func TestAFieldIsFoundThroughAliasesAndMerges(t *testing.T) {
	documents, err := document.Read("in.yaml", strings.NewReader("base: &base {a: 1, b: [x, z]}\nmore: {a: 2, <<: [*base, {b: [], c: 3}]}\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"more.a": "2", "more.b[1]": "z", "more.c": "3", "more.b[2]": "", "more.b[-1]": "", "more.d.a": ""} {
		if got := documents[0].At(path).Text(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestErrorsNameTheLineAndTheField(t *testing.T) {
	const head = "spec:\n  containers:\n  - name: a\n  - name: b\n"
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for content, want := range map[string]string{
		head + "    imgae:\n      x\n":                     "line 5: spec.containers[1].imgae: there is no such field",
		head + "    Image: x\n":                            "line 5: spec.containers[1].Image: there is no such field",
		head + "    ports:\n    - containerPort: http\n":   `line 6: spec.containers[1].ports[0].containerPort: expected a whole number of 32 bits, and found "http"`,
		head + "    args: [1]\n":                           "line 5: spec.containers[1].args[0]: expected text",
		head + "    command: sleep\n":                      "line 5: spec.containers[1].command: expected a list",
		head + "    resources: {limits: {cpu: lots}}\n":    "line 5: spec.containers[1].resources.limits.cpu: quantities must",
		head + "    livenessProbe: {exec: {comand: []}}\n": "line 5: spec.containers[1].livenessProbe.exec.comand: there is no",
		"name: a\n":                                           "line 1: name: there is no such field",
		head + "spec: {}\n":                                   "line 5: spec: it is given twice, first on line 1",
		head + "\timage: x\n":                                 "line 5 is indented with a tab",
		"{}\n\n{\n\"spek\": 1}":                               "line 4: spek: there is no such field",
		"```yaml\n" + head + "```\n":                          "line 1 is a Markdown fence",
		"```\n" + head:                                        "in.yaml: line 1: found character that cannot start any token",
		head + "```\n":                                        "line 5 is a Markdown fence",
		head + "    image: *other\n" + head:                   "line 5: unknown anchor 'other'",
		head + "    image: \x1b[0m\n" + head:                  "line 5: control characters",
		head + "    image: caf\xe9\n":                         "line 5 is not UTF-8",
		"{\"metadata\":\n{\"name\": \"caf\xe9\"}}":            "line 2 is not UTF-8",
		"a\x00:\x00 \x001\x00\n\x00":                          "line 1 is not UTF-8",
		"{\"spec\": {},\n\"spec\": {}}":                       "line 2: spec: it is given twice, first on line 1",
		"{\"spec\": {\n\"hostname\": 1.50}}":                  `line 2: spec.hostname: expected text (put it in quotes), and found "1.50"`,
		"{\"spec\": {\n":                                      "line 1: did not find expected",
		head + "    <<:\n      imgae: x\n":                    "line 6: spec.containers[1].imgae: there is no such field",
		head + "    <<: x\n":                                  "line 5: <<: only mappings can be merged",
		"a: &a [*a]\n":                                        "limit of 100 levels",
		"[" + strings.Repeat("1,", document.MaxValues) + "1]": "line 1: the file has more than the limit of 1000000 values",
		"{\n  // why\n  \"spec\": {}\n}\n":                    "line 2 is a comment, which JSON cannot have",
		laughs:                                                "limit of 16 MiB",
		strings.Repeat("[", 500) + strings.Repeat("]", 500):   "limit of 100 levels",
		strings.Repeat("[", document.MaxSize):                 "max depth",
		strings.Repeat("# padding\n", document.MaxSize/10+1):  "limit of 4 MiB",
	} {
		if _, err := readPods(content); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "in.yaml: ") {
			t.Errorf("%.60q gives %v, want %q", content, err, want)
		}
	}
}
